"""Folded stacks, speedscope and pprof."""

import gzip
import shutil
from pathlib import Path

import pytest
from support import at, call, cli, go_pprof, report, rows, shape, trace, write

FOLDED = """\
    # from py-spy
    <module> (job.py:9);fit (my dir (2)/job.py:4) 30
    <module> (job.py:9);fit (my dir (2)/job.py:5);[native] 2 10

    <module> (job.py:10)\t10
"""


def test_folded_stacks_keep_their_lines_and_say_what_a_count_is():
    found = report("top", folder=write("stacks.txt", FOLDED))
    assert found["total"] == 0.5 and "each is taken as 10 ms" in found["warnings"][0]
    fit = rows("top", "--unit", "2ms", "--strict", folder="stacks.txt")["fit"]
    assert (fit["file"], fit["self"], fit["total"]) == ("my dir (2)/job.py", 0.06, 0.08)
    assert (fit["count"], fit["estimated"], fit["running"]) == (None, True, None)
    lines = report("lines", "--unit", "s", folder="stacks.txt")
    assert {row["line"]: row["self"] for row in lines["rows"]} == {4: 30, 5: 10, 10: 10, 9: 0}
    assert not lines["warnings"]


def test_folded_lines_that_are_no_stacks_are_counted():
    write("stacks.txt", "a;b 1.5\noops\na;c -1\na 1\na;b 2\n")
    root = report("tree", "--unit", "1s", folder="stacks.txt")
    assert shape(root) == {"a": (None, {"b": (None, {})})}
    assert root["total"] == 4.5
    assert "line 2: " in root["warnings"][0] and "(2 repairs)" in root["warnings"][0]
    assert "--unit 'soon'" in cli("top", "stacks.txt", "--unit", "soon", code=2).stderr


def test_two_counts_on_every_line_are_named_as_ambiguous():
    found = report("top", "--unit", "1s", folder=write("diff.txt", "a;b 1 2\na;c 5 3\n"))
    assert found["total"] == 5 and "differential" in found["warnings"][0]
    write("plain.txt", "a;layer 1 2\na;c 3\n")
    assert not report("top", "--unit", "1s", folder="plain.txt")["warnings"]


def test_py_spys_processes_and_threads_are_tracks_without_secrets():
    process = 'process 7:"python -c a; b --token=hunter2"'
    write("stacks.txt", f"{process};thread (7): MainThread;f 3\n{process};thread (8);g 5\n")
    root = report("tree", "--unit", "1s", folder="stacks.txt")
    main, other = root["children"]
    assert (root["total"], main["name"], other["parallel"], other["total"]) == (3, "f", True, 5)
    assert "thread (8)" in other["name"] and "hunter2" not in str(root)


def test_austin_counts_microseconds():
    stacks = "P1;T0:1;C:\\w.py:main:9;C:\\w.py:fib:2 1200,0,12\nP1;T0:1;C:\\w.py:fib:3 800\n"
    write("out.austin", f"# austin: 3.7.0\n# mode: full\n\n{stacks}\n# duration: 2100\n")
    found = report("top", "--strict", folder="out.austin")
    fib = found["rows"][0]
    assert (fib["name"], fib["file"], fib["self"], found["warnings"]) == (
        "fib",
        "C:\\w.py",
        0.002,
        [],
    )
    write("out.austin", f"# austin: 3.7.0\n# mode: memory\n\n{stacks}")
    assert "of bytes, not of time" in cli("top", "out.austin", code=2).stderr


FRAMES = {"frames": [{"name": "a", "file": "x.py", "line": 3}, {"name": "b"}]}


def sampled(name, unit="milliseconds", **fields):
    samples = {"weights": [1, 2.5, 4], "samples": [[0], [0, 1], [0, 1]]}
    return {"type": "sampled", "name": name, **samples, "unit": unit, **fields}


def test_speedscopes_members_may_come_in_any_order():
    trace({"profiles": [sampled("loader"), sampled("MainThread")], "shared": FRAMES})
    root = report("tree", "--strict", folder="trace.json")
    assert (root["total"], at(root, "a")["line"], at(root, "a", "b")["self"]) == (0.0075, 3, 0.0065)
    assert at(root, "loader")["parallel"]


def test_py_spys_frames_for_each_line_are_one_function():
    frames = [{"name": "f", "file": "x.py", "line": line} for line in (3, 4)]
    profile = sampled("t", "seconds", samples=[[0], [1], [1]])
    trace({"profiles": [profile], "shared": {"frames": frames}, "exporter": "py-spy@0.4.1"})
    assert [row["self"] for row in report("top", folder="trace.json")["rows"]] == [7.5]
    assert [row["line"] for row in report("lines", folder="trace.json")["rows"]] == [4, 3]


def test_speedscopes_events_are_calls():
    steps = [("O", 0, 0), ("O", 1, 1), ("C", 1, 3), ("O", 1, 3), ("C", 1, 3.5), ("C", 0, 9)]
    events = [{"type": kind, "frame": frame, "at": time} for kind, frame, time in steps]
    trace({"shared": FRAMES, "profiles": [{"events": events, "unit": "seconds", "endValue": 9}]})
    root = report("tree", "--strict", folder="trace.json")
    assert (shape(root), at(root, "a")["self"]) == ({"a": (1, {"b": (2, {})})}, 6.5)


def test_pyinstruments_events_are_made_of_samples():
    events = [{"type": "O", "frame": 0, "at": 0}, {"type": "C", "frame": 0, "at": 2}]
    profiles = [{"events": events, "unit": "seconds"}]
    trace({"exporter": "pyinstrument", "shared": FRAMES, "profiles": profiles})
    row = rows("top", folder="trace.json")["a"]
    assert (row["self"], row["count"], row["p50"], row["estimated"]) == (2, None, None, True)


def test_speedscope_profiles_that_are_odd():
    trace({"shared": FRAMES, "profiles": [sampled("t", "none", samples=[[0], [7]])]})
    found = report("top", "--unit", "1s", folder="trace.json")
    assert {row["name"]: row["self"] for row in found["rows"]} == {"a": 1, "(frame 7)": 2.5}
    assert len(found["warnings"]) == 2
    trace({"shared": FRAMES, "profiles": [sampled("t", "bytes")]})
    assert "of bytes, not of time" in cli("top", "trace.json", code=2).stderr


GO = """
package main

import ("os"; "runtime/pprof"; "time")

func inlined(x int) int { return x*x%7 + x/3 }

//go:noinline
func spin(d time.Duration) (sum int) {
    for end := time.Now().Add(d); time.Now().Before(end); {
        for i := 0; i < 10000; i++ { sum += inlined(sum + i) }
    }
    return
}

func main() {
    cpu, _ := os.Create("cpu.pb.gz")
    pprof.StartCPUProfile(cpu)
    spin(300 * time.Millisecond)
    pprof.StopCPUProfile()
    heap, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(heap)
    stacks, _ := os.Create("goroutines.pb.gz")
    pprof.Lookup("goroutine").WriteTo(stacks, 0)
}
"""


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_gos_profiles_agree_with_pprof():
    call("go", "run", write("main.go", GO))
    table = go_pprof("-top", "-unit=ms", "cpu.pb.gz")
    theirs = {
        cells[5]: tuple(float(cells[i].rstrip("ms")) / 1000 for i in (0, 3))
        for cells in map(str.split, table.split("cum%\n")[1].splitlines())
    }
    ours = rows("top", "--strict", folder="cpu.pb.gz")
    assert {name: (row["self"], row["total"]) for name, row in ours.items()} == theirs
    assert report("lines", folder="cpu.pb.gz")["rows"][0]["file"].endswith("main.go")
    assert "of bytes, not of time" in cli("top", "heap.pb.gz", code=2).stderr
    assert "of goroutines, not of time" in cli("top", "goroutines.pb.gz", code=2).stderr
    Path("cut.pb").write_bytes(gzip.decompress(Path("cpu.pb.gz").read_bytes())[:-3])
    assert "cut short" in report("top", folder="cut.pb")["warnings"][0]
