"""python_gaps.py DEPTH: the share of its time lost to short interruptions, under so many calls."""

import sys
from time import perf_counter_ns, process_time


def watch():
    lost = kept = 0
    while process_time() < 0.7:
        last = perf_counter_ns()
        for _ in range(10_000):
            now = perf_counter_ns()
            if now - last < 3000:
                kept += now - last
            elif now - last < 500_000:  # A longer one is another process's turn.
                lost += now - last
            last = now
    print(lost / kept)


callee = watch
for level in range(int(sys.argv[1])):
    names = {"callee": callee}
    exec(f"def level_{level}():\n    callee()", names)
    callee = names[f"level_{level}"]
callee()
