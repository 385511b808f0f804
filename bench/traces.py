"""The time and memory to open a large PyTorch trace, beside JSON parsers and HTA.

Usage: python bench/traces.py [--megabytes 1000] [--scaling 500 1000 2000 5000] [--folder DIR]

stepscope runs `top` from start to finish. The parsers only parse. Each has a process of its own,
reads a file in the page cache, and is timed from after its imports to before its clean-up.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import kineto_trace

PEERS = {
    "json.load": ("import json", "json.load(open(path))"),
    "json.load, gc off": ("import gc, json; gc.disable()", "json.load(open(path))"),
    "orjson.loads": ("import orjson", "orjson.loads(open(path, 'rb').read())"),
    "simdjson, no objects": ("import simdjson", "simdjson.Parser().load(path)"),
    "Holistic Trace Analysis": (
        "from hta.trace_analysis import TraceAnalysis",
        "TraceAnalysis(trace_files={0: path}).get_temporal_breakdown(visualize=False)",
    ),
}
PEER = """
import os, sys, time
{}
path, start = sys.argv[1], time.perf_counter()
kept = {}
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def run(command, **env):
    """Its seconds, its peak resident bytes, and what it printed."""
    start = time.perf_counter()
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env={**os.environ, **env}
    )
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        raise ChildProcessError(f"status {status}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024, output


def top(path, *options, rounds=5, **env):
    runs = [run(["stepscope", "top", path, *options], **env) for _ in range(rounds)]
    return statistics.median(each[0] for each in runs), max(each[1] for each in runs)


def show(name, size, seconds, memory, ours=None):
    ratio = f"{seconds / ours:6.1f} x stepscope" if ours else ""
    print(
        f"{name:26} {seconds:7.2f} s {size / seconds / 1e9:6.2f} GB/s "
        f"{memory / 1e6:7,.0f} MB {memory / size:6.2f} x file {ratio}",
        flush=True,
    )


def compare(path):
    size = path.stat().st_size
    ours, memory = top(path)
    show("stepscope top", size, ours, memory)
    show("  one thread", size, *top(path, "--threads", "1"), ours)
    show(
        "  one thread, no vectors", size, *top(path, "--threads", "1", STEPSCOPE_SIMD="none"), ours
    )
    saved = path.with_suffix(".ssp")
    run(["stepscope", "convert", path, "--to", "stepscope", "-o", saved])
    show("  from a saved profile", size, *top(saved), ours)
    saved.unlink()
    for name, code in PEERS.items():
        try:
            _, memory, output = run([sys.executable, "-c", PEER.format(*code), path])
            show(name, size, float(output.split()[-1]), memory, ours)
        except ChildProcessError as error:
            print(f"{name:26} unavailable: {error}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--scaling", type=int, nargs="*", default=[500, 1000, 2000, 5000])
    parser.add_argument("--folder", help="where to write the traces")
    args = parser.parse_args()
    # A peer that runs out of memory should fail, not bring the machine down.
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    resource.setrlimit(resource.RLIMIT_DATA, (int(0.85 * memory), resource.RLIM_INFINITY))
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        path = Path(folder, "trace.json")
        for megabytes in sorted({args.megabytes, *args.scaling} - {0}):
            kineto_trace.write(path, megabytes * 1e6)
            os.sync()
            if megabytes in args.scaling:
                show(f"{megabytes:,} MB", path.stat().st_size, *top(path))
            if megabytes == args.megabytes:
                compare(path)


if __name__ == "__main__":
    main()
