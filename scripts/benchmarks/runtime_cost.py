"""A language runtime alone, under its own profiler, and under each of our samplers."""

from collections.abc import Iterable
from functools import partial

from bench import Bench, Command, median, print_header, print_row
from samplers import SAMPLERS


def compare_with_own_profiler(bench: Bench, runtime: str, title: str, flags: Command,
                              workloads: Iterable[tuple[str, Command]]) -> None:
    print_header("workload", "profiler", "wall, s", "slower by", "program's CPU, s", "more by",
                 "profiler's own CPU, s")
    for name, arguments in workloads:
        contenders = {"none": partial(bench.run_inside, [], [runtime, *arguments]),
                      title: partial(bench.run_inside, [], [runtime, *flags, *arguments])}
        for sampler in SAMPLERS:
            contenders[sampler] = partial(bench.run_inside, bench.record(sampler),
                                          [runtime, *arguments], sampler == "bpf")
        rounds = [[measure() for measure in contenders.values()] for _ in range(bench.runs)]
        alone = median([costs[0][0] for costs in rounds])
        for profiler, runs in zip(contenders, zip(*rounds)):
            inner, own = (median(costs) for costs in zip(*runs))
            print_row(name, profiler, f"{inner.wall:.2f}", f"{inner.wall / alone.wall - 1:+.1%}",
                      f"{inner.cpu:.2f}", f"{inner.cpu / alone.cpu - 1:+.1%}", f"{own.cpu:.2f}")
