"""Timer trees in memory."""

from __future__ import annotations

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TimerStack(_native.Stack):
    """A tree of timers apart from the thread's own. Pass it to `hierarchical_timer`."""

    def __init__(self) -> None:
        super().__init__()

    def get_timing_tree(self) -> dict[str, Any]:
        return get_timer_tree(self)

    def reset(self) -> None:
        reset_timers(self)


def get_timer_tree(timer_stack: TimerStack | None = None) -> dict[str, Any]:
    """Return the timers since the last reset, as nested dicts with times in seconds.

    With no stack these are the calling thread's. The main thread also gets all the other threads',
    added together under one parallel node.
    """
    return _native.timer_tree(timer_stack)


def reset_timers(timer_stack: TimerStack | None = None) -> None:
    """Forget what `get_timer_tree` would return. Open timers go on, and a recording keeps all."""
    _native.reset_timers(timer_stack)
