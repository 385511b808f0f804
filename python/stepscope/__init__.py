"""The profiler for training, RL and simulation jobs.

A recorded job imports this package before its own first line. So these modules import nothing at
run time that Python has not loaded already: that would slow every worker's start, and could hide a
module of the job's with the same name.
"""

from ._native import VERSION as __version__  # noqa: F401
from ._native import gauge, hierarchical_timer, step
from ._recording import phase, record
from ._timed import timed
from ._trees import TimerStack, get_timer_tree, reset_timers

timer = hierarchical_timer

__all__ = [
    "TimerStack",
    "gauge",
    "get_timer_tree",
    "hierarchical_timer",
    "phase",
    "record",
    "reset_timers",
    "step",
    "timed",
    "timer",
]
