"""What was recorded with any released format version opens, whole."""

import gzip
from pathlib import Path

import pytest
from support import REPOSITORY, at, report, rows, shape

VERSIONS = sorted((REPOSITORY / "tests/recordings").glob("version-*"))


def test_the_current_version_is_stored():
    header = (REPOSITORY / "src/record/format.h").read_text()
    assert f"SS_FORMAT_VERSION = {len(VERSIONS)}," in header


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)
def test_it_opens_whole(stored):
    Path("run").mkdir()
    for file in stored.iterdir():
        Path("run", file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    tree = report("tree", "--timers")
    (worker,) = [node for node in tree["children"] if node["parallel"]]
    assert shape(at(tree, "step")) == {"learn": (6, {})} and at(worker, "stuck")["open"]
    learn = at(tree, "step", "learn")
    assert 0.02 < learn["min"] <= learn["p50"] <= learn["max"] < 0.03
    assert tree["gauges"] == {"reward": {"value": 5, "min": 0, "max": 5, "count": 6}}
    assert tree["metadata"] == {"seed": "7"} and len(tree["warnings"]) == 1
    assert rows("top", "--phase", "evaluate")["learn"]["count"] == 2
    assert rows("top", "--steps", "1:4")["learn"]["count"] == 3
    line = rows("lines")["learn"]
    assert (line["line"], line["source"]) == (16, "time.sleep(0.02)") and line["waiting"] > 0.1
