"""The interface of `mlagents_envs.timers`, on stepscope's timers.

The timers themselves are stepscope's, so they are recorded like any others. The `TimerNode` trees
here are brought up to date whenever they are asked for. Merging changes only those trees: a worker
that is merged by hand is therefore once in them, and once, through its own file, in a recording.
"""

from __future__ import annotations

import math
import sys
import threading
import time
from typing import Any

from . import _hooks, _native
from ._native import hierarchical_timer
from ._timed import timed

__all__ = [
    "TIMER_FORMAT_VERSION",
    "GaugeNode",
    "TimerNode",
    "TimerStack",
    "add_metadata",
    "get_timer_root",
    "get_timer_stack_for_thread",
    "get_timer_tree",
    "hierarchical_timer",
    "merge_gauges",
    "reset_timers",
    "set_gauge",
    "timed",
]

TIMER_FORMAT_VERSION = "0.1.0"


class TimerNode:
    """The time spent at one place in the tree. It can be pickled, to send to a parent."""

    __slots__ = ("children", "count", "is_parallel", "total")

    def __init__(self) -> None:
        self.children: dict[str, TimerNode] = {}
        self.total = 0.0
        self.count = 0
        self.is_parallel = False

    def get_child(self, name: str) -> TimerNode:
        if name not in self.children:
            self.children[name] = TimerNode()
        return self.children[name]

    def add_time(self, elapsed: float) -> None:
        self._add(elapsed, 1, False)

    def merge(
        self, other: TimerNode, root_name: str | None = None, is_parallel: bool = True
    ) -> None:
        """Add another tree into this node, or into its child `root_name`."""
        pending = [(self.get_child(root_name) if root_name else self, other)]
        for target, source in pending:
            target._add(source.total, source.count, is_parallel)
            pending += [(target.get_child(name), node) for name, node in source.children.items()]

    def _add(self, total: float, count: int, is_parallel: bool) -> None:
        self.total += total
        self.count += count
        self.is_parallel = self.is_parallel or is_parallel

    def _describe(self) -> dict[str, Any]:
        children = {name: node._describe() for name, node in self.children.items()}
        return {
            "total": self.total,
            "count": self.count,
            **({"is_parallel": True} if self.is_parallel else {}),
            "self": max(self.total - sum(node.total for node in self.children.values()), 0.0),
            **({"children": children} if children else {}),
        }


class GaugeNode:
    """The latest, least and greatest of a value."""

    __slots__ = ("_timestamp", "count", "max_value", "min_value", "value")

    def __init__(self, value: float) -> None:
        self.value = self.min_value = self.max_value = value
        self.count = 1
        self._timestamp = time.time()

    def update(self, new_value: float) -> None:
        self.merge(GaugeNode(new_value))
        self.value = new_value  # even if the clock has not moved

    def merge(self, other: GaugeNode) -> None:
        self.count += other.count
        self.min_value = min(other.min_value, self.min_value)
        self.max_value = max(other.max_value, self.max_value)
        if other._timestamp > self._timestamp:
            self._timestamp, self.value = other._timestamp, other.value

    def as_dict(self) -> dict[str, float]:
        return dict(value=self.value, min=self.min_value, max=self.max_value, count=self.count)  # noqa: C408


class _SinceReset:
    """What a stack holds until its next reset."""

    def __init__(self, resets: int) -> None:
        self.resets = resets
        self.root = TimerNode()
        self.gauges: dict[str, GaugeNode] = {}
        self.pushed: list[tuple[_native.Scope, TimerNode]] = []
        # By each native timer's address: its node, and the count and time already added to that.
        self.copied: dict[int, tuple[TimerNode, int, float]] = {}
        self.metadata = {
            "timer_format_version": TIMER_FORMAT_VERSION,
            "start_time_seconds": str(int(time.time())),
            "python_version": sys.version,
            "command_line_arguments": " ".join(sys.argv),
        }


class TimerStack(_native.Stack):
    """One tree of timers, with its gauges and metadata."""

    def __init__(self) -> None:
        super().__init__()
        self._since_reset = _SinceReset(self._resets())

    def __setstate__(self, saved: tuple[TimerNode, dict[str, GaugeNode], dict[str, str]]) -> None:
        self._state.root, self._state.gauges, self._state.metadata = saved

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), (self.root, self.gauges, self.metadata)

    @property
    def _state(self) -> _SinceReset:
        resets = self._resets()  # A fork, or stepscope.reset_timers, resets it too.
        if resets != self._since_reset.resets:
            self._since_reset = _SinceReset(resets)
        return self._since_reset

    @property
    def gauges(self) -> dict[str, GaugeNode]:
        return self._state.gauges

    @property
    def metadata(self) -> dict[str, str]:
        return self._state.metadata

    @property
    def root(self) -> TimerNode:
        """The tree, up to date. As in ML-Agents, only `get_root` sets the root's own time."""
        self._copy_timers()
        return self._state.root

    @property
    def stack(self) -> list[TimerNode]:
        """The root and the open nodes, outermost first."""
        root, copied = self.root, self._state.copied
        return [root] + [copied[row[0]][0] for row in self._rows() if row[4] and row[0] in copied]

    @property
    def start_time(self) -> float:
        """The last reset, by `time.perf_counter`."""
        return time.perf_counter() - self._copy_timers()

    def _copy_timers(self) -> float:
        """Add what the native timers have gained to the tree, and return the stack's age."""
        state = self._state
        rows = self._rows()
        nodes = [state.root]
        for address, parent, name, parallel, _, count, total in rows[1:]:
            node = nodes[parent].get_child(name)
            _, old_count, old_total = state.copied.get(address, (node, 0, 0.0))
            node._add(total - old_total, count - old_count, parallel)
            state.copied[address] = (node, count, total)
            nodes.append(node)
        return rows[0][-1]

    def get_root(self) -> TimerNode:
        root = self._state.root
        root.total, root.count = self._copy_timers(), 1
        return root

    def get_timing_tree(self, node: TimerNode | None = None) -> dict[str, Any]:
        if node is not None:
            return node._describe()
        tree: dict[str, Any] = {"name": "root"}
        if self.gauges:
            tree["gauges"] = {name: gauge.as_dict() for name, gauge in self.gauges.items()}
        if self.metadata:
            self.metadata["end_time_seconds"] = str(int(time.time()))
            tree["metadata"] = self.metadata
        return {**tree, **self.get_root()._describe()}

    def reset(self) -> None:
        _native.reset_timers(self)

    def push(self, name: str) -> TimerNode:
        """Enter a node without timing it: the caller adds time to what this returns."""
        scope = hierarchical_timer(name, self).__enter__()
        node: TimerNode = scope.get_child.__self__  # type: ignore[attr-defined]
        self._state.pushed.append((scope, node))
        return node

    def pop(self) -> None:
        scope, node = self._state.pushed.pop()
        scope._pause()
        total = node.total
        self._copy_timers()
        node.total = total

    def set_gauge(self, name: str, value: float) -> None:
        if math.isnan(value):
            return
        _native.gauge(name, value)
        gauges = self.gauges
        if name in gauges:
            gauges[name].update(value)
        else:
            gauges[name] = GaugeNode(value)

    def add_metadata(self, key: str, value: str) -> None:
        self.metadata[key] = value
        _native.note(key, str(value))


def _stack_for(thread: threading.Thread) -> TimerStack:
    """Only for the thread itself to call. Its Thread keeps the stack, for others to merge later."""
    stack: TimerStack | None = vars(thread).get("_stepscope_stack")
    if stack is None:
        stack = vars(thread)["_stepscope_stack"] = TimerStack._of_thread()
        TimerStack.__init__(stack)
    return stack


def _own_stack() -> TimerStack:
    return _stack_for(threading.current_thread())


_own_stack()
_hooks.call_in_new_threads(_stack_for)


def _node_attribute(attribute: str, address: int, stack: _native.Stack | None) -> Any:
    """An attribute of the node that `with hierarchical_timer(name, stack) as node` gave."""
    owner = _own_stack() if stack is None else stack
    if not isinstance(owner, TimerStack):
        raise AttributeError(f"{attribute} needs a stepscope.mlagents.TimerStack")
    owner._copy_timers()
    copied = owner._state.copied.get(address)
    return getattr(copied[0] if copied else TimerNode(), attribute)


def get_timer_stack_for_thread(t: threading.Thread) -> TimerStack | None:
    """The stack of a thread, running or ended; None if it has no timers or gauges."""
    stack: TimerStack | None = vars(t).get("_stepscope_stack")
    return stack if stack and (stack.root.children or stack.gauges) else None


def set_gauge(name: str, value: float, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _own_stack()).set_gauge(name, value)


def merge_gauges(gauges: dict[str, GaugeNode], timer_stack: TimerStack | None = None) -> None:
    own = (timer_stack or _own_stack()).gauges
    for name, gauge in gauges.items():
        if own.setdefault(name, gauge) is not gauge:
            own[name].merge(gauge)


def add_metadata(key: str, value: str, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _own_stack()).add_metadata(key, value)


def get_timer_tree(timer_stack: TimerStack | None = None) -> dict[str, Any]:
    return (timer_stack or _own_stack()).get_timing_tree()


def get_timer_root(timer_stack: TimerStack | None = None) -> TimerNode:
    return (timer_stack or _own_stack()).get_root()


def reset_timers(timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _own_stack()).reset()
