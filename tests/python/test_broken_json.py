"""JSON that is mended, and JSON that is refused."""

import gzip
import json
import random
import re
import resource
from pathlib import Path

import pytest
from support import cli, event, report, trace

GOOD = '{"name":"good","ph":"X","ts":10,"dur":2}'


def named(name):
    return '{"name":"' + name + '","ph":"X","ts":0,"dur":5}'


def top(text, *args):
    Path("in.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    found = report("top", *args, folder="in.json")
    return {row["name"]: row["count"] for row in found["rows"]}, found["warnings"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('einsum("ij,jk")', None),
        ('f("a","b")', None),
        ('say "hi", then go', None),
        ('5" disk', None),
        ('get({"k"})', None),
        (r"C:\Users\new\train.py", None),
        ("C:\\Users\\", None),
        (r"\u12", None),
        ("tab\there", None),
        ("nul\0here", "nul\ufffdhere"),
    ],
)
def test_a_name_written_without_escapes_is_kept(written, meant):
    text = f"[{GOOD},\n{named(written)},{GOOD}]"
    found, warnings = top(text)
    assert found == {meant or written: 1, "good": 2}
    (warning,) = warnings
    offset = int(re.search(r"byte (\d+): .*\(1 repair\)", warning)[1])
    assert text[offset] in '"\\\t\0' and 0 <= offset - text.index(written) < len(written)
    assert f"byte {offset}: " in cli("top", "in.json", "--strict", code=2).stderr


@pytest.mark.parametrize("ascii", [True, False])
def test_sound_json_needs_no_repair(ascii):
    names = [
        '"',
        "\\",
        'a","ph":"B',
        "},{",
        "caf\u00e9 \U0001f600",
        "\n\t/\b",
        "\ufffd",
        "x" * 9000,
    ]
    args = {"a": [[], {}, -1e-7, None, True, {"b": [{"ph": "X"}, {"c": '\\"}'}]}], "": "\u00e9"}
    trace([event(name, i, 1, args=args) for i, name in enumerate(names)], ensure_ascii=ascii)
    assert top(Path("trace.json").read_bytes(), "--strict") == (dict.fromkeys(names, 1), [])


@pytest.mark.parametrize(
    ("text", "count", "words"),
    [
        (f"[{GOOD},{GOOD}", 2, None),
        (f"[{GOOD},{GOOD},\n", 2, None),
        (f"[{GOOD},{GOOD},]", 2, "a comma precedes"),
        (f"[{GOOD}\n{GOOD},,{GOOD}]", 3, "(2 repairs)"),
        (f'{{"args":{{"a":[1]}},{GOOD[1:]}\n{GOOD}\n', 2, None),
        (f'{{"other":{{"ph":"X"}},"traceEvents":[{GOOD}]}}', 1, None),
        (f"[{GOOD}],{GOOD}][{GOOD}]", 3, "after their closing bracket"),
        (f'[{GOOD[:-1]},"pid":1,"tid":2,"args":{{"group": ,"a":1}}}},{GOOD}]', 2, "args are not"),
        (f"[{GOOD}] and so on", 1, "text follows"),
        (f'{{"traceEvents":[{GOOD},{GOOD}', 2, "cut short"),
        (f'{{"traceEvents":[{GOOD}],"other":[1,', 1, "cut short"),
        (f'{{"traceEvents":[{GOOD},{{"na' + "\0" * 5000, 1, "cut short"),
        (f'{{"note": what?, "traceEvents":[{GOOD}]}}', 1, "precedes the events"),
        (f'[{GOOD},{{"ph":"X","args":[{{"a":1}},{{"b":2}}],"ts":@}},{GOOD}]', 2, "is not JSON"),
        (f'[{GOOD},{{"name":"half","ts":1{GOOD}]', 2, "is not JSON"),
        (f'[{GOOD[:-1]},"args":{{"x":nan,"y":[inf,1,]}}}}]', 1, "not spelled"),
        (f'[{GOOD[:-1]},"args":{{"in":["a"b", ""]}}}},{GOOD}]', 2, "quote"),
        (f'[{GOOD},{{"name":"x","ph":"X","ts":1,"dur":-7}}]', 1, "dur is negative"),
        (f'[{GOOD},{{"name":"x","ph":"X","ts":1e99,"dur":1}}]', 1, "ts is missing"),
        (f'[{GOOD},{{"name":"x","ts":1}},7]', 1, "no phase"),
    ],
)
def test_what_can_be_read_is(text, count, words):
    found, warnings = top(text)
    assert found == {"good": count}
    assert words in warnings[0] if words else not warnings
    cli("top", "in.json", "--strict", code=2 if words else 0)


@pytest.mark.parametrize("tail", ['],"systemTraceEvents":"' + "x" * 9, "," + "\0" * 9])
def test_what_is_too_long_after_the_events_does_not_lose_them(tail):
    found, warnings = top('{"traceEvents":[' + GOOD + tail + tail[-1] * (13 << 20))
    assert (found, len(warnings)) == ({"good": 1}, 1)


def test_a_trace_cut_anywhere_keeps_its_whole_events():
    text = json.dumps(
        {"traceEvents": [event("\u00e9", i, 0.5, args={"a": [True]}) for i in (1, 2)]}
    )
    ends = [match.end() for match in re.finditer("}}", text)]
    for size in range(ends[0], len(text), 3):
        found, warnings = top(text[:size])
        assert found == {"\u00e9": sum(end <= size for end in ends)}
        assert len(warnings) == 1 and "cut short" in warnings[0]


def test_threads_and_vector_instructions_change_nothing():
    rng = random.Random(1)
    traps = [{"list": [{"a": 1}, {"b": 2}] * 9}, {"text": '},{"ph":"X"},{' * 9}, {}]
    texts = [
        json.dumps(event(f"n{rng.randrange(50)}", i, 0.5, tid=i % 5, args=rng.choice(traps)))
        for i in range(30000)
    ]
    for i in range(5, len(texts), 4000):
        texts[i] = texts[i].replace('"n', '"a"b').replace('"a"bame"', '"name"')
    tail = json.dumps({"padding": ["x" * 100] * 30000, "distributedInfo": {"rank": 3}})
    Path("in.json").write_text('{"traceEvents":[' + ",\n".join(texts) + "]," + tail[1:])
    found = report("tree", "--threads", "1", folder="in.json")
    assert sum(row["count"] for row in report("top", folder="in.json")["rows"]) == 30000
    assert "(8 repairs)" in found["warnings"][0]
    for threads, simd in (("2", "none"), ("7", "sse2"), ("3", "avx2")):
        options = ("in.json", "--format", "json", "--threads", threads)
        env = {"STEPSCOPE_SIMD": simd}
        assert json.loads(cli("tree", *options, env=env).stdout) == found
        assert json.loads(cli("info", *options, env=env).stdout)["processes"][0]["rank"] == 3


def endless(start, part):
    """Gzipped, and 2 GB long."""
    return gzip.compress(start.encode()) + gzip.compress(part.encode() * (2**22 // len(part))) * 500


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b'[{"args":' + b"[" * 10**6, "byte 1032: JSON is nested more than 1024 deep"),
        (lambda: b'{"children":' * 10**5, "nested more than 1024 deep"),
        (lambda: endless('[{"name":"', "a"), "byte 1: no event ends within 8 MiB"),
        (lambda: endless('{"name":"', "a"), "longer than 8 MiB"),
        (lambda: endless(f"[{GOOD},", " "), "expands more than 500 times"),
        (lambda: endless("a;b 1\n", "a;"), "line 2: the line is longer than 8 MiB"),
        (lambda: b"a;" * 20000 + b"b 1\n", "line 1: a stack is more than 10000 frames deep"),
        (lambda: b"[" + b'{"ph":"B","ts":1},' * 20000, "nested more than 10000 deep"),
        (lambda: b'{"children": [{"total": 1} {', "byte 27: expected a comma or ]"),
        (lambda: b'{"rows": [1, 2]}', "not a known profile format; this JSON is no trace"),
        (lambda: b'[{"ph":"X","ts":oops}]', "byte 16: an event is not JSON"),
        (lambda: b'[{"name": "cat"}]', "not a known profile format; this JSON array"),
        (lambda: b'{"traceEv', "byte 9: the JSON is cut short"),
    ],
)
def test_the_rest_is_refused_in_little_memory(make, message):
    Path("bad").write_bytes(make())

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    done = cli("top", "bad", code=2, preexec_fn=cap)
    assert done.stdout == "" and done.stderr.startswith("stepscope: bad: ")
    assert message in done.stderr
