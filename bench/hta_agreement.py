"""A GPU's busy and idle time in Kineto traces, beside Holistic Trace Analysis's temporal breakdown.

Usage: python bench/hta_agreement.py TRACE...

HTA is given the events that stepscope counts, at full precision. docs/benchmarks.md says how its
defaults differ.
"""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

from hta.analyzers.breakdown_analysis import BreakdownAnalysis
from hta.common.trace import Trace


def by_hta(path):
    os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
    trace = Trace(trace_files={0: str(path)})
    trace.parse_traces(use_multiprocessing=False)
    events = trace.traces[0]
    events["ts"] -= events["ts"].min()  # as it does itself, or its sums lose digits
    others = [trace.symbol_table.sym_index.get(name) for name in ("cuda_sync", "cpu_op")]
    trace.traces[0] = events[~events["cat"].isin(others)]
    found = BreakdownAnalysis.get_temporal_breakdown(trace, visualize=False).iloc[0]
    return found["kernel_time(us)"] - found["idle_time(us)"], found["idle_time(us)"]


def compare(path):
    command = ["stepscope", "info", path, "--format", "json"]
    devices = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["devices"]
    if len(devices) == 1:  # HTA does not tell a rank's devices apart.
        ours, (busy, idle) = devices[0], by_hta(path)
        figures = (ours["events"], ours["busy"] * 1e6, busy, ours["idle"] * 1e6, idle)
        print("{:8,} {:14,.1f} {:14,.1f} {:14,.1f} {:14,.1f} ".format(*figures), path)


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    print(" kernels        busy us          HTA's        idle us          HTA's")
    for name in sys.argv[1:]:
        compare(Path(name).resolve())
