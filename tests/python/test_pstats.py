"""Dumps of cProfile and profile, checked against pstats."""

import cProfile
import gzip
import json
import marshal
import profile
import pstats
import random
import struct
import sys
from pathlib import Path

import pytest
from support import CORPUS, at, cli, needs_corpus, python, report, walk, write

ONE = (1, 1, 0.5, 0.5, {})


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def workload():
    fib(12)
    is_even(40)
    return sorted((str(i) for i in range(300)), key=lambda text: len(text))


def key_of(row):
    return row["file"] or "~", row["line"] or 0, row["name"]


def top(path, *args):
    return {key_of(row): row for row in report("top", *args, folder=path)["rows"]}


def check(path, stats, *args, error=2e-9):
    """`top` and `tree` have the figures of a dict as pstats keeps it."""
    found = {key: row for key, row in top(path, *args).items() if row["count"] or row["total"]}
    expected = {
        (file or "~", line, name): figures
        for (file, line, name), figures in stats.items()
        if any(figures[:4])
    }
    assert found.keys() == expected.keys()
    for key, (primitive, calls, own, total, _) in expected.items():
        row = found[key]
        assert (row["count"], row["primitive"] or 0) == (calls, primitive), key
        assert (row["self"], row["total"]) == pytest.approx((own, total), abs=error), key
    nodes = list(walk(report("tree", *args, folder=path)))[1:]
    assert sum(node["count"] for node in nodes) == sum(row["count"] for row in found.values())


def dumped(stats, *version):
    Path("a.prof").write_bytes(marshal.dumps(stats, *version))
    return "a.prof"


def captured(work=workload):
    profiler = cProfile.Profile()
    profiler.runcall(work)
    return pstats.Stats(profiler).stats


def graph(own, edges):
    """Stats from {name: self time} and {(caller, callee): (calls, self, total)}."""
    callers = {name: {} for name in own}
    below = dict.fromkeys(own, 0)
    for (caller, callee), (calls, seconds, total) in edges.items():
        callers[callee]["f.py", 1, str(caller)] = calls, calls, seconds, total
        below[caller] += total
    stats = {}
    for name, seconds in own.items():
        calls = sum(edge[0] for edge in callers[name].values()) or 1
        stats["f.py", 1, str(name)] = calls, calls, seconds, seconds + below[name], callers[name]
    return stats


def test_a_real_program_has_the_figures_of_pstats():
    script = write("job.py", "import asyncio, decimal, unittest, xml.dom.minidom")
    python("-m", "cProfile", "-o", "job.prof", script)
    stats = pstats.Stats("job.prof")
    assert len(stats.stats) > 500
    check("job.prof", stats.stats)
    assert report("top", folder="job.prof")["total"] == pytest.approx(stats.total_tt, abs=1e-6)


@pytest.mark.parametrize("version", range(marshal.version + 1))
def test_every_version_of_marshal(version):
    stats = captured()
    stats["é/路径.py", 70000, "n" * 300] = (2**31, 2**61 + 1, 3, 1e6, {})
    stats["\udc80.py", 1, "undecodable"] = ONE
    path = dumped(stats, version)
    stats["\ufffd.py", 1, "undecodable"] = stats.pop(("\udc80.py", 1, "undecodable"))
    check(path, stats)


def test_the_64_bit_integers_of_early_releases():
    data = marshal.dumps({("f.py", 1, "f"): (7, 7, 0.5, 0.5, {})}, 2)
    Path("a.prof").write_bytes(data.replace(b"i\7\0\0\0", b"I" + struct.pack("<q", 2**40)))
    assert top("a.prof")["f.py", 1, "f"]["count"] == 2**40


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_pure_profile_module():
    profiler = profile.Profile()
    profiler.runcall(workload)
    profiler.dump_stats("a.prof")
    check("a.prof", pstats.Stats("a.prof").stats)
    (outermost,) = report("tree", folder="a.prof")["children"]
    assert [node["name"] for node in walk(outermost)].count("is_odd") == 1


def test_the_profile_command_names_a_function_with_its_scripts_code():
    script = """
        def work(text, *rest):
            def inner():
                yield 10**40, 2j, ..., None, b"\\0", True, 0.5, text[1:2], text in {"a", "b"}
            try:
                return list(inner())
            finally:
                pass
        work("work")
    """
    python("-m", "profile", "-o", "a.prof", write("job.py", script))
    stats = {
        (file, line, name if isinstance(name, str) else "<code object <module>>"): figures
        for (file, line, name), figures in pstats.Stats("a.prof").stats.items()
    }
    assert ("profile", 0, "<code object <module>>") in stats
    check("a.prof", stats)


def test_samples_are_not_taken_for_calls():
    main = ("f.py", 9, "main")
    stats = {
        main: (1, 10, 0.1, 1.0, {}),
        ("f.py", 2, "work"): (9, 9, 0.9, 0.9, {main: 9}),
        ("__sampled__",): True,
    }
    work = top(dumped(stats))["f.py", 2, "work"]
    assert (work["count"], work["self"]) == (None, 0.9)
    assert at(report("tree", folder="a.prof"), "main", "work")["total"] == 0.9


@pytest.mark.skipif(sys.version_info < (3, 15), reason="this Python has no sampling profiler")
def test_the_real_sampling_profiler():
    script = write("job.py", "def work():\n    for _ in range(10**7): pass\nwork()")
    done = python("-m", "profiling.sampling", "run", "--pstats", "-o", "a.prof", script, code=None)
    if done.returncode:
        pytest.skip("this machine does not let one process sample another")
    stats = marshal.loads(Path("a.prof").read_bytes())
    assert stats.pop(("__sampled__",))
    found = top("a.prof")
    assert {row["count"] for row in found.values()} == {None}
    key = max(stats, key=lambda key: stats[key][2])
    assert found[key]["self"] == pytest.approx(stats[key][2])


def test_dumps_add_up_as_in_pstats_even_joined_zipped_and_piped():
    parts = [marshal.dumps(captured()), marshal.dumps(captured(lambda: fib(5)))]
    for name, data in zip("ab", parts):
        Path(name).write_bytes(data)
    both = pstats.Stats("a", "b").stats
    check("a", both, "b")
    Path("joined").write_bytes(gzip.compress(b"".join(parts)))
    check("joined", both)
    piped = cli("top", "-", "--format", "json", input=b"".join(parts), text=False)
    assert json.loads(piped.stdout)["rows"] == report("top", folder="joined")["rows"]


def test_a_cut_dump_gives_its_intact_functions():
    stats = captured()
    data = marshal.dumps(stats)
    sizes = set()
    for size in range(3, len(data), 37):
        Path("cut").write_bytes(data[:size])
        done = cli("top", "cut", "--format", "json", code=None)
        if done.returncode:
            assert f"cut: byte {size}: " in done.stderr or "is cut short" in done.stderr
            assert not sizes
            continue
        assert f"byte {size}: the dump is cut short" in done.stderr
        rows = json.loads(done.stdout)["rows"]
        assert all(row["count"] == stats[key_of(row)][1] for row in rows)
        sizes.add(len(rows))
    assert len(sizes) > len(stats) / 2
    assert "--strict" in cli("top", "cut", "--strict", code=2).stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (marshal.dumps({}), "has no functions"),
        (marshal.dumps({("f.py", 1, "f"): "text"}), "not a function and its figures"),
        (marshal.dumps({("f.py", 1, "f"): (1, 1, 0.5)}), "neither a function nor"),
        (marshal.dumps({("f.py", 1, "f"): (1, -1, 0.5, 0.5, {})}), "count of calls is negative"),
        (marshal.dumps({("f.py", 1, "f"): (1, 10**30, 0.5, 0.5, {})}), "too large"),
        (marshal.dumps({("f.py", 1, "f"): (1, 1, float("nan"), 0.5, {})}), "not a number"),
        (marshal.dumps({("f.py", 1, "f"): (1, 1, 0.5, 0.5, {1: 2})}), "not a caller"),
        (b"{)\3?", "no value that"),
        (b"{)\3" + b">\1\0\0\0" * 10**5, "more than 200 deep"),
        (b"\xfb\xa9\3r\2\0\0\0", "points to nothing"),
        (b"{" + b")\1" * 10**5, "nest more deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused_with_its_place(data, cause):
    Path("bad").write_bytes(data)
    message = cli("top", "bad", code=2).stderr
    assert "bad: byte " in message
    assert cause in message


def test_a_negative_time_is_repaired():
    found = report("top", folder=dumped({("f.py", 1, "f"): (1, 1, -0.25, 0.5, {})}))
    assert found["rows"][0]["self"] == 0
    assert "a time is negative" in found["warnings"][0]


def test_a_shared_callee_is_split_by_its_callers_times():
    own = {"main": 1, "a": 1, "b": 1, "shared": 4, "leaf": 8}
    edges = {
        ("main", "a"): (1, 1, 10),
        ("main", "b"): (1, 1, 4),
        ("a", "shared"): (2, 3, 9),
        ("b", "shared"): (5, 1, 3),
        ("shared", "leaf"): (102, 8, 8),
    }
    tree = report("tree", folder=dumped(graph(own, edges)))
    assert "estimated" in tree["warnings"][0]
    for caller, expected in {"a": (2, 3, 76, 6), "b": (5, 1, 26, 2)}.items():
        shared = at(tree, "main", caller, "shared")
        leaf = at(shared, "leaf")
        assert (shared["count"], shared["self"], leaf["count"], leaf["self"]) == expected


@pytest.mark.parametrize("shape", ["chain", "ladder", "dense", "random"])
def test_any_graph_gives_a_small_tree_that_adds_up(shape):
    rng = random.Random(1)
    pairs = {
        "chain": [(i, i + 1) for i in range(3000)],
        "ladder": [(i, i // 2 * 2 + step) for i in range(400) for step in (2, 3)],
        "dense": [(i, j) for i in range(50) for j in range(50)],
        "random": [(rng.randrange(500), rng.randrange(500)) for _ in range(2000)],
    }[shape]
    edges = {pair: (rng.randrange(1, 999), rng.random(), 1 + rng.random()) for pair in pairs}
    stats = graph({name: rng.randrange(10**9) / 1e9 for pair in pairs for name in pair}, edges)
    nodes = list(walk(report("tree", folder=dumped(stats))))[1:]
    assert len(nodes) < 10 * (len(stats) + len(edges))
    sums = {name: [0, 0] for _, _, name in stats}
    for node in nodes:
        sums[node["name"]][0] += node["count"]
        sums[node["name"]][1] += round(node["self"] * 1e9)
    assert sums == {key[2]: [row[1], round(row[2] * 1e9)] for key, row in stats.items()}


@needs_corpus
def test_the_corpus():
    expected = json.loads((CORPUS / "pstats" / "expected.json").read_text())
    found = top(CORPUS / "pstats" / "workload.prof")
    assert len(found) == len(expected["functions"])
    for key, row in found.items():
        right = expected["functions"]["{}:{}({})".format(*key)]
        assert (row["count"], row["primitive"]) == (right["calls"], right["primitive_calls"])
        assert row["self"] == pytest.approx(right["self_s"], abs=1e-9)
        assert row["total"] == pytest.approx(right["cumulative_s"], abs=1e-9)
    check(
        CORPUS / "pstats" / "print_stats.txt",
        pstats.Stats(str(CORPUS / "pstats" / "workload.prof")).stats,
        error=5.1e-4,
    )
