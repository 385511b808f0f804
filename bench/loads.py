"""Half a second of tiny Python calls, the hardest case for a profiler. Prints the seconds taken."""

import time


def paths(down, across):
    if down == 0 or across == 0:
        return 1
    return paths(down - 1, across) + paths(down, across - 1)


if __name__ == "__main__":
    start = time.perf_counter()
    paths(12, 12)
    print(time.perf_counter() - start)
