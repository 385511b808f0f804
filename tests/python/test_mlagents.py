"""stepscope.mlagents against the real package: the same program, with only the import changed."""

import copy
import importlib
import json
import pickle
import threading
import time
from pathlib import Path

import pytest
from support import at, names, record, rows

real = pytest.importorskip("mlagents_envs.timers")
ours = importlib.import_module("stepscope.mlagents")


def without_times(node):
    """Checks the times against each other, then leaves only whether there were any."""
    children = node.get("children", {})
    below = sum(child["total"] for child in children.values())
    assert node["self"] == pytest.approx(max(0, node["total"] - below))
    plain = {**node, "total": node["total"] > 0, "self": None}
    if "metadata" in node:
        plain["metadata"] = {k: "seconds" in k or v for k, v in node["metadata"].items()}
    if children:
        plain["children"] = [(name, without_times(child)) for name, child in children.items()]
    return list(plain.items())


def nesting(timers):
    @timers.timed
    def decide(x):
        timers.set_gauge("x", x)
        timers.set_gauge("x", float("nan"))

    @timers.hierarchical_timer("as decorator")
    def fail():
        raise KeyError

    with timers.hierarchical_timer("top"):
        for x in (3, 1, 2):
            with timers.hierarchical_timer("loop"):
                decide(x)
        with pytest.raises(KeyError):
            fail()
    timers.add_metadata("run", "a")
    return timers.get_timer_tree()


def while_open(timers):
    with timers.hierarchical_timer("open") as node:
        with timers.hierarchical_timer("done"):
            pass
        assert (node.count, node.total, list(node.children)) == (0, 0, ["done"])
        tree = timers.get_timer_tree()
        stack = timers.get_timer_stack_for_thread(threading.current_thread())
        assert stack.stack == [stack.root, stack.root.children["open"]]
        assert 0 < time.perf_counter() - stack.start_time < 5
    assert node.count == 1
    return tree


def merging_workers(timers):
    for _ in range(3):
        worker = timers.TimerStack()
        with timers.hierarchical_timer("env", worker), timers.hierarchical_timer("io", worker):
            pass
        sent = pickle.loads(pickle.dumps(timers.get_timer_root(worker)))
        timers.reset_timers(worker)
        assert not timers.get_timer_root(worker).children
        with timers.hierarchical_timer("workers") as node:
            node.merge(sent, root_name="worker_root", is_parallel=True)
    timers.get_timer_root().merge(sent, root_name="by root", is_parallel=False)
    return timers.get_timer_tree()


def merging_threads(timers):
    def advance():
        with timers.hierarchical_timer("advance"):
            pass

    def report():
        timers.set_gauge("reward", 5)

    timers.set_gauge("reward", 9)
    for target in (advance, report):
        thread = threading.Thread(target=target)
        assert timers.get_timer_stack_for_thread(thread) is None
        thread.start()
        thread.join()
        stack = timers.get_timer_stack_for_thread(thread)
        with timers.hierarchical_timer("threads") as node:
            node.merge(stack.root, root_name=target.__name__, is_parallel=True)
            timers.merge_gauges(stack.gauges)
        stack.reset()  # The real package gives a later thread with the same ident this stack.
    return timers.get_timer_tree()


def by_hand(timers):
    stack = timers.TimerStack()
    stack.push("pushed").add_time(2.5)
    with timers.hierarchical_timer("inner", stack):
        pass
    stack.pop()
    stack.root.get_child("added").add_time(1.0)
    tree = copy.deepcopy(pickle.loads(pickle.dumps(stack))).get_timing_tree()
    assert tree["children"]["pushed"]["total"] == 2.5
    return tree


@pytest.mark.parametrize(
    "program", [nesting, while_open, merging_workers, merging_threads, by_hand]
)
def test_same_tree(program):
    trees = []
    for timers in (real, ours):
        timers.reset_timers()
        trees.append(without_times(json.loads(json.dumps(program(timers)))))
    assert trees[1] == trees[0]


def test_same_names():
    defined = [n for n, v in vars(real).items() if getattr(v, "__module__", "") == real.__name__]
    assert {name for name in defined if name[0] != "_"} - {"FuncT"} <= set(ours.__all__)
    assert ours.TIMER_FORMAT_VERSION == real.TIMER_FORMAT_VERSION
    for cls in ("TimerNode", "GaugeNode", "TimerStack"):
        public = {name for name in dir(getattr(real, cls)) if name[0] != "_"}
        assert public <= set(dir(getattr(ours, cls)))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_merged_by_hand_counts_once_and_resets_erase_no_recording(method):
    job = """
        import json, multiprocessing, sys
        from stepscope.mlagents import *

        def worker(pipe):
            for _ in range(5):
                with hierarchical_timer("env"):
                    pass
                pipe.send(get_timer_root())
                reset_timers()

        if __name__ == "__main__":
            add_metadata("seed", "7")
            set_gauge("reward", 2.0)
            context = multiprocessing.get_context(sys.argv[1])
            ours, theirs = context.Pipe()
            with hierarchical_timer("start"):
                process = context.Process(target=worker, args=(theirs,), name="worker")
                process.start()
            for _ in range(5):
                with hierarchical_timer("workers") as node:
                    node.merge(ours.recv(), root_name="worker_root", is_parallel=True)
            process.join()
            print(json.dumps(get_timer_tree()))
    """
    merged = json.loads(record(job, args=[method]).stdout)["children"]["workers"]["children"]
    assert {k: v["count"] for k, v in merged["worker_root"]["children"].items()} == {"env": 5}
    assert rows("top")["env"]["count"] == 5
    summary = json.loads(Path("run/run_timers.json").read_text())
    assert names(summary) == ["start", "worker", "workers"]
    assert at(summary, "worker", "env")["count"] == 5 and not at(summary, "workers")["children"]
    assert (summary["metadata"], summary["gauges"]["reward"]["value"]) == ({"seed": "7"}, 2)
