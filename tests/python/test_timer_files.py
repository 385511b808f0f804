"""Trees of timers as JSON: ML-Agents' of every age, and our own."""

import json

import pytest
from support import at, cli, record, report, shape, trace

LEAF = {"total": 2.0, "count": 4, "self": 2.0}
GAUGE = {"value": 1.5, "min": 0, "max": 2, "count": 3}
FORMS = {
    "list, with no root total": {
        "total": 0.0,
        "count": 0,
        "self": 0.0,
        "children": [{"children": [{"name": "b", **LEAF}], "count": 1, "name": "a", "total": 5.0}],
        "gauges": [{"name": "reward", **GAUGE}],
    },
    "map, with nothing on the root": {
        "gauges": {"reward": GAUGE},
        "children": {"a": {"self": 3.0, "count": 1, "children": {"b": LEAF}}},
    },
    "C#": {
        "count": 1,
        "self": 0,
        "total": 5,
        "children": {"a": {"count": 1, "total": 5, "children": {"b": {**LEAF, "children": None}}}},
        "gauges": {"reward": {**GAUGE, "runningAverage": 1, "weightedAverage": 1}},
    },
    "C#, with pairs": {
        "children": [
            {
                "Key": "a",
                "Value": {"count": 1, "total": 5, "children": [{"Key": "b", "Value": LEAF}]},
            }
        ],
        "gauges": [{"Key": "reward", "Value": GAUGE}],
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form):
    root = report("tree", "--strict", folder=trace(FORMS[form]))
    assert shape(root) == {"a": (1, {"b": (4, {})})}
    assert (root["total"], root["self"], at(root, "a")["self"]) == (5, 0, 3)
    assert root["gauges"] == {"reward": GAUGE}


def test_the_real_packages_workers_are_parallel_only_at_their_root():
    timers = pytest.importorskip("mlagents_envs.timers")
    worker, main = timers.TimerStack(), timers.TimerStack()
    worker.root.get_child("step").add_time(9.0)
    worker.root.get_child("step").get_child("physics").add_time(7.0)
    worker.root.add_time(10.0)
    with timers.hierarchical_timer("workers", main) as node:
        node.merge(worker.root, root_name="worker_root", is_parallel=True)
    main.set_gauge("loss", float("inf"))
    main.add_metadata("command_line_arguments", "mlagents-learn --api-key hunter2")
    theirs = main.get_timing_tree()
    root = report("tree", "--strict", folder=trace(theirs))
    assert root["total"] == pytest.approx(theirs["total"], abs=1e-9)
    merged = at(root, "workers", "worker_root")
    assert (merged["parallel"], merged["total"], merged["self"]) == (True, 10, 1)
    assert (at(merged, "step")["parallel"], at(merged, "step")["self"]) == (False, 2)
    assert report("info", folder="trace.json")["command"] == "mlagents-learn --api-key ***"
    assert "hunter2" not in cli("info", "trace.json", "--format", "json").stdout


def test_a_runs_own_summary_reads_back():
    record("""
        import threading, stepscope
        work = stepscope.timed(lambda: None)
        with stepscope.timer("outer"):
            work()
            thread = threading.Thread(target=work, name="other")
            thread.start()
            thread.join()
    """)
    ours, read = report("tree", "--timers"), report("tree", folder="run/run_timers.json")
    assert (shape(read), read["total"]) == (shape(ours), ours["total"])
    assert at(read, "other")["parallel"]


def test_a_cut_file_keeps_what_is_whole():
    text = json.dumps({"children": {"a": {"total": 5.25, "count": 1}, "b": {"total": 123.0}}})
    with open("cut.json", "w") as out:
        out.write(text[: text.index("123") + 2])
    root = report("tree", folder="cut.json")
    assert root["total"] == 5.25 and "cut short" in root["warnings"][0]
