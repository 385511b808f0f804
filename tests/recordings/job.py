"""The job behind the stored recordings: a little of everything, with a worker that is killed.

To store a new format version: `stepscope run -o version-N job.py`, then gzip each .ssr file and
keep only those. Never replace the recordings of a released version.
"""

import os
import time

import stepscope
from stepscope import _native


@stepscope.timed
def learn():
    time.sleep(0.02)


worker = os.fork()
if not worker:
    with stepscope.timer("stuck"):
        time.sleep(60)

_native.note("seed", "7")
for step in range(6):
    with stepscope.phase("train" if step < 4 else "evaluate"), stepscope.timer("step"):
        learn()
    stepscope.gauge("reward", step)
    stepscope.step()
os.kill(worker, 9)
os.wait()
