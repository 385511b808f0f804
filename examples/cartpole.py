"""Learn to balance a pole by the cross-entropy method, on two worker processes.

    stepscope run examples/cartpole.py

It needs only the standard library. The timers are optional: without them the sampler still finds
every function and line, but there are no counts, percentiles or steps.
"""

import math
import multiprocessing
import random
import statistics

import stepscope
from stepscope import timed, timer

GENERATIONS = 25
POPULATION = 100
ELITE = 10
MOST_TICKS = 1000
TICK = 0.02


def physics(state, force):
    """One tick of a 0.1 kg pole, a metre long, on a 1 kg cart."""
    position, speed, angle, turning = state
    sin, cos = math.sin(angle), math.cos(angle)
    push = (force + 0.05 * turning**2 * sin) / 1.1
    swing = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    slide = push - 0.05 * swing * cos / 1.1
    return (
        position + TICK * speed,
        speed + TICK * slide,
        angle + TICK * turning,
        turning + TICK * swing,
    )


def policy(weights, state):
    return 10.0 if sum(weight * value for weight, value in zip(weights, state)) > 0 else -10.0


@timed
def episode(weights, seed):
    """How many ticks the pole stays up."""
    rng = random.Random(seed)
    state = tuple(rng.uniform(-0.05, 0.05) for _ in range(4))
    for tick in range(MOST_TICKS):
        state = physics(state, policy(weights, state))
        if abs(state[0]) > 2.4 or abs(state[2]) > 0.21:
            return tick
    return MOST_TICKS


@timed
def refit(candidates, scores):
    ranked = sorted(zip(scores, candidates), reverse=True)
    elite = [weights for _, weights in ranked[:ELITE]]
    return [(statistics.mean(values), statistics.stdev(values)) for values in zip(*elite)]


def main():
    rng = random.Random(0)
    belief = [(0.0, 1.0)] * 4
    pool = multiprocessing.Pool(2)
    with stepscope.phase("train"):
        for _ in range(GENERATIONS):
            candidates = [[rng.gauss(*each) for each in belief] for _ in range(POPULATION)]
            with timer("rollouts"):
                scores = pool.starmap(episode, [(each, rng.random()) for each in candidates])
            belief = refit(candidates, scores)
            stepscope.gauge("ticks", statistics.mean(scores))
            stepscope.step()
    pool.close()
    pool.join()
    with stepscope.phase("evaluate"):
        best = [mean for mean, _ in belief]
        ticks = statistics.mean(episode(best, seed) for seed in range(20))
    print(f"The pole stays up for {ticks:.0f} of {MOST_TICKS} ticks.")


if __name__ == "__main__":
    main()
