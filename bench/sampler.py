"""How much each sampling profiler slows a program, with its default settings.

Usage: python bench/sampler.py [--rounds N] [--cpu N] [SCRIPT ARGS...]

The script prints the seconds that its work took as its last line, so start-up does not count. The
default is bench/loads.py. Each round runs every contestant once, in a shuffled order; a figure is
the median, over rounds, of its time against the same round's unprofiled time, with a 95 % bootstrap
interval. With --cpu, job and profiler share that one core.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def tool(name):
    return shutil.which(name, path=str(Path(sys.executable).parent))


def contestants(scratch):
    python = sys.executable
    found = {
        "unprofiled": [python],
        "unprofiled again (noise)": [python],
        "stepscope, 200 Hz": [tool("stepscope"), "run"],
        "pyinstrument, 1000 Hz": [tool("pyinstrument"), "-o", f"{scratch}/profile.txt"],
        "py-spy, 100 Hz": [tool("py-spy"), "record", "-o", f"{scratch}/profile.svg", "--", python],
    }
    for name in [name for name, command in found.items() if command[0] is None]:
        print(f"{name} is not installed, so its row is left out.", file=sys.stderr)
        del found[name]
    return found


def seconds(command, scratch):
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    for line in reversed(done.stdout.splitlines()):  # Some profilers print after the job does.
        try:
            return float(line)
        except ValueError:
            continue
    raise SystemExit(f"{command} printed no time:\n{done.stdout}{done.stderr}")


def interval(values, rng):
    medians = sorted(statistics.median(rng.choices(values, k=len(values))) for _ in range(2000))
    return medians[50], medians[-50]


def compare(job, rounds):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        commands = contestants(scratch)
        slowdowns = {name: [] for name in commands if name != "unprofiled"}
        for _ in range(rounds):
            order = rng.sample(list(commands), len(commands))
            times = {name: seconds(commands[name] + job, scratch) for name in order}
            for name, values in slowdowns.items():
                values.append(100 * (times[name] / times["unprofiled"] - 1))
    print(f"| {' '.join([Path(job[0]).name, *job[1:]])} | slowdown | 95 % interval |")
    print("| --- | ---: | ---: |")
    for name, values in slowdowns.items():
        low, high = interval(values, rng)
        print(f"| {name} | {statistics.median(values):+.1f} % | {low:+.1f} to {high:+.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--cpu", type=int)
    parser.add_argument("job", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    if args.cpu is not None:
        os.sched_setaffinity(0, {args.cpu})
    job = args.job or [str(Path(__file__).with_name("loads.py"))]
    compare([os.path.abspath(job[0]), *job[1:]], args.rounds)


if __name__ == "__main__":
    main()
