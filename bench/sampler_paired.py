"""The sampler's slowdown, finely enough to see a fraction of a percent on a noisy machine.

Usage: python bench/sampler_paired.py [--pairs N] [--cpu N] [SCRIPT EXPRESSION]

One process evaluates the expression, in the script's namespace, with and without a recording, in
pairs of random order. Keep it to some tens of milliseconds, so that both halves of a pair meet the
same machine.
"""

import argparse
import contextlib
import os
import random
import runpy
import statistics
import tempfile
import time
from pathlib import Path

import stepscope
from sampler import interval


def seconds(code, namespace, recorded):
    with tempfile.TemporaryDirectory() as folder:
        recording = stepscope.record(folder) if recorded else contextlib.nullcontext()
        with recording:
            eval(code, namespace)  # Warms the caches that starting a recording has cooled.
            start = time.perf_counter()
            eval(code, namespace)
            return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=300)
    parser.add_argument("--cpu", type=int, help="make job and sampler share this one core")
    parser.add_argument("script", nargs="?", default=Path(__file__).with_name("loads.py"))
    parser.add_argument("expression", nargs="?", default="paths(10, 10)")
    args = parser.parse_args()
    if args.cpu is not None:
        os.sched_setaffinity(0, {args.cpu})
    namespace = runpy.run_path(str(args.script))
    code = compile(args.expression, "<expression>", "eval")
    rng = random.Random(0)
    slowdowns = []
    for _ in range(args.pairs):
        times = {on: seconds(code, namespace, on) for on in rng.sample([False, True], 2)}
        slowdowns.append(100 * (times[True] / times[False] - 1))
    low, high = interval(slowdowns, rng)
    print(f"{statistics.median(slowdowns):+.2f} % (95 % interval {low:+.2f} to {high:+.2f})")


if __name__ == "__main__":
    main()
