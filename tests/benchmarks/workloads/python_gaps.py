"""python_gaps.py DEPTH: the median interruption, in microseconds, under so many functions."""

import statistics
import sys
from time import perf_counter_ns, process_time


def watch():
    gaps = []
    while process_time() < 0.7:
        last = perf_counter_ns()
        for _ in range(10_000):
            now = perf_counter_ns()
            if now - last > 3000:
                gaps.append(now - last)
            last = now
    print(statistics.median(gaps) / 1000)


callee = watch
for level in range(int(sys.argv[1])):
    names = {"callee": callee}
    exec(f"def level_{level}():\n    callee()", names)
    callee = names[f"level_{level}"]
callee()
