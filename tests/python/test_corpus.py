"""The shared traces and timers with known answers, when they are there."""

import csv
import io
import json

import pytest
from support import CORPUS, at, cli, needs_corpus, report, rows

pytestmark = needs_corpus

# Self and total in microseconds, and whether it needs a repair.
AWKWARD = {
    "unterminated": ({"load": (25, 40), "decode": (15, 15)}, False),
    "cut-mid-event": ({"load": (25, 40), "decode": (15, 15)}, True),
    "unsorted": ({"outer": (20, 30), "inner": (7, 10), "leaf": (3, 3)}, False),
    "partial-overlap": ({"copy": (10, 10), "compute": (10, 10)}, True),
    "epoch-timestamps": ({"outer": (0.007, 0.01), "inner": (0.003, 0.003)}, False),
    "raw-bytes": ({"C:\\Users\\model.py(7): fit": (8, 8), "op\ufffd\x01": (2, 2)}, True),
    "bare-quotes": ({'einsum("ij,jk")': (6, 6), "relu": (1, 1)}, True),
    "markup-names": ({"</script><b>x</b>": (5, 5), "<lambda>": (3, 3), "=1+1": (1, 1)}, False),
    "open-begin": ({"step": (7, 7), "epoch": (2, 9)}, True),
}


def awkward(name):
    return CORPUS / "awkward" / f"{name}.json"


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_traces(name):
    found = report("top", folder=awkward(name))
    figures = {
        row["name"]: (round(row["self"] * 1e6, 3), round(row["total"] * 1e6, 3))
        for row in found["rows"]
    }
    assert (figures, bool(found["warnings"])) == AWKWARD[name]


def test_what_else_is_known_of_the_awkward_ones():
    assert report("info", folder=awkward("partial-overlap"))["threads"][0]["busy"] == 15e-6
    assert at(report("tree", folder=awkward("open-begin")), "epoch")["open"]
    table = cli("top", awkward("markup-names"), "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(table)))[-1][0] == "'=1+1"
    root = report("tree", folder=awkward("timers-map"))
    worker = at(root, "env_step", "workers", "worker_root")
    assert (root["total"], worker["total"], worker["parallel"]) == (10, 18, True)


def test_hallway():
    found = report("top", folder=CORPUS / "mlagents" / "hallway_timers.json")
    first = found["rows"][0]
    assert found["total"] == 32.731460376
    assert (first["name"], round(first["self"], 3), first["count"]) == (
        "PPOPolicy.update",
        17.008,
        678,
    )


def test_kineto():
    expected = json.loads((CORPUS / "kineto" / "expected.json").read_text())
    path = CORPUS / "kineto" / "mlp.pt.trace.json"
    ours = rows("top", "--strict", folder=path)
    averages = {key: row for key, row in expected["key_averages"].items() if key != "[memory]"}
    assert set(ours) == set(averages)
    for name, row in averages.items():
        found = (ours[name]["count"], ours[name]["self"] * 1e6, ours[name]["total"] * 1e6)
        assert found == pytest.approx(tuple(row.values()), abs=0.003), name
    assert report("info", folder=path)["steps"] == expected["steps"]
