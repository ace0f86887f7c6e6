"""What reading Python frames costs the program, beside py-spy if that is on the PATH."""

import os
import shutil
import statistics
from functools import partial

from bench import IS_ROOT, Bench, Command, Cost, print_header, print_row

PYTHON = os.environ.get("UNSPOOL_PYTHON", "/usr/bin/python3")


def profilers(bench: Bench) -> dict[str, Command]:
    found = {"bpf": bench.record("bpf")} if IS_ROOT else {}
    found |= {"auto, without root": bench.record("auto"), "ptrace": bench.record("ptrace")}
    if spy := shutil.which("py-spy"):
        found["py-spy --native"] = [spy, "record", "-r", "999", "--native", "-o", "spy.svg", "--"]
    return found


def workload_cost(bench: Bench, profiler: Command) -> Cost:
    """The program times itself, since py-spy must be its parent."""
    timer = ("import runpy, time; start = time.monotonic(), time.process_time();"
             "runpy.run_path('python_library.py');"
             "print(time.monotonic() - start[0], time.process_time() - start[1],"
             "      file=open('python.txt', 'w'))")
    # py-spy can fail to collect the status of a program that has ended well.
    bench.run(["sh", "-c", 'rm -f python.txt; "$@"; test -s python.txt', "sh", *profiler, PYTHON,
               "-c", timer], "bpf" in profiler)
    return Cost(*map(float, bench.read("python.txt").split()))


def measure_slowdown(bench: Bench) -> None:
    named = profilers(bench)
    alone, *costs = bench.medians(partial(workload_cost, bench, profiler)
                                  for profiler in [[], *named.values()])
    print_header("profiler", f"elapsed ({alone.wall:.2f} s alone)", f"CPU ({alone.cpu:.2f} s)")
    for name, cost in zip(named, costs):
        print_row(name, f"{cost.wall / alone.wall - 1:+.1%}", f"{cost.cpu / alone.cpu - 1:+.1%}")


def gap(bench: Bench, profiler: Command, depth: int) -> float:
    bench.run([*profiler, PYTHON, "python_gaps.py", str(depth)], "bpf" in profiler)
    return float(bench.read("stdout"))


def measure_sample_cost(bench: Bench) -> None:
    """Interruptions as the program sees them, which a noisy machine hides less than run times."""
    samplers = ["bpf", "auto"] if IS_ROOT else ["auto"]
    print_header("distinct functions on the stack", "time lost alone", *samplers)
    for depth in [10, 30, 100]:
        rounds = [[gap(bench, profiler, depth) for profiler in [[], *map(bench.record, samplers)]]
                  for _ in range(bench.runs)]
        print_row(depth, *(f"{statistics.median(runs):.1%}" for runs in zip(*rounds)))
