"""The cost of a Python timer, beside ML-Agents' and PyTorch's, while a run is being recorded.

Usage: python bench/timers.py

Each figure is the median over interleaved rounds, less the same loop with no timer in it.
"""

import statistics
import sys
import tempfile
import time

import stepscope
import stepscope.mlagents

ROUNDS = 31
ROUND_SECONDS = 0.01


def empty():
    pass


def bare_loop(count):
    for _ in range(count):
        pass


def with_loop(timer):
    def loop(count):
        with timer("outer"):
            for _ in range(count):
                with timer("inner"):
                    pass

    return loop


def call_loop(function):
    def loop(count):
        for _ in range(count):
            function()

    return loop


def nanoseconds(loop, count):
    start = time.perf_counter_ns()
    loop(count)
    return (time.perf_counter_ns() - start) / count


def contestants():
    from mlagents_envs import timers

    withs = {
        "ML-Agents `hierarchical_timer`": timers.hierarchical_timer,
        "stepscope `hierarchical_timer`": stepscope.mlagents.hierarchical_timer,
    }
    calls = {"ML-Agents `@timed`": timers.timed, "stepscope `@timed`": stepscope.timed}
    try:
        from torch.profiler import record_function

        withs["`torch.profiler.record_function`"] = record_function
        calls["`@record_function`"] = record_function("empty")
    except ImportError:
        print("PyTorch is not installed, so its rows are left out.", file=sys.stderr)
    return [
        (bare_loop, {name: with_loop(timer) for name, timer in withs.items()}),
        (call_loop(empty), {name: call_loop(wrap(empty)) for name, wrap in calls.items()}),
    ]


def main():
    groups = contestants()
    print(f"| Python {sys.version.split()[0]} | cost | ML-Agents' cost / this |")
    print("| --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, stepscope.record(folder):
        for baseline, loops in groups:
            counts = {
                name: int(ROUND_SECONDS * 1e9 / nanoseconds(loop, 2000))
                for name, loop in loops.items()
            }
            costs = {name: [] for name in loops}
            for _ in range(ROUNDS):
                floor = nanoseconds(baseline, 100_000)
                for name, loop in loops.items():
                    costs[name].append(nanoseconds(loop, counts[name]) - floor)
            medians = {name: statistics.median(values) for name, values in costs.items()}
            peer = next(iter(medians.values()))
            for name, cost in medians.items():
                print(f"| {name} | {cost:.0f} ns | {peer / cost:.1f} |")


if __name__ == "__main__":
    main()
