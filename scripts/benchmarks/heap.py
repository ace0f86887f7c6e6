"""What --heap costs programs that allocate much, beside heaptrack."""

import shutil
from functools import partial

from bench import Bench, Command, median, print_header, print_row

WORKLOADS: dict[str, Command] = {
    # Every Python object comes from malloc.
    "python": ["python3", "python_library.py"],
    "sqlite": ["sqlite3", ":memory:", ".read query.sql"],
    "clang": ["clang++", "-O2", "-c", "templates.cc", "-o", "templates.o"],
}


def compare_with_heaptrack(bench: Bench) -> None:
    if not shutil.which("heaptrack"):
        raise SystemExit("this suite needs heaptrack")
    # It follows no child, so it comes inside the timer, which then counts its helpers too.
    heaptrack = ["heaptrack", "-o", "out.heaptrack"]
    print_header("workload", "profiler", "wall, s", "slower by", "CPU, s", "more by",
                 "profiler's own CPU, s")
    for name, command in WORKLOADS.items():
        if bench.only and name not in bench.only:
            continue
        setting = ["env", "PYTHONMALLOC=malloc"]
        contenders = {
            "none": partial(bench.run_inside, setting, command),
            "unspool": partial(bench.run_inside, [*setting, *bench.record("perf")], command),
            "unspool --heap": partial(bench.run_inside,
                                      [*setting, *bench.record("perf", "--heap")], command),
            "heaptrack": partial(bench.run_inside, setting, [*heaptrack, *command]),
        }
        rounds = [[measure() for measure in contenders.values()] for _ in range(bench.runs)]
        alone = median([costs[0][0] for costs in rounds])
        for profiler, runs in zip(contenders, zip(*rounds)):
            inner, own = (median(costs) for costs in zip(*runs))
            print_row(name, profiler, f"{inner.wall:.2f}", f"{inner.wall / alone.wall - 1:+.1%}",
                      f"{inner.cpu:.2f}", f"{inner.cpu / alone.cpu - 1:+.1%}", f"{own.cpu:.2f}")
