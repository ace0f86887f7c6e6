"""What recording through Node's inspector costs, beside its own profiler at the same rate."""

from functools import partial

from bench import Bench, median, print_header, print_row


def compare_with_cpu_prof(bench: Bench) -> None:
    node = ["node", "records.js"]
    record = [bench.unspool, "-q", "--inspector", "-o", "inspector.spool"]
    count = [bench.unspool, "coverage", "-q", "-o", "coverage.json"]
    contenders = {"none": partial(bench.run_inside, [], node),
                  "--cpu-prof": partial(bench.run_inside, [], ["node", "--cpu-prof", *node[1:]]),
                  "--inspector": partial(bench.run_inside, record, node),
                  "--heap": partial(bench.run_inside, [*record, "--heap"], node),
                  "coverage": partial(bench.run_inside, count, node)}
    print_header("profiler", "wall, s", "slower by", "Node's CPU, s", "more by",
                 "profiler's own CPU, s")
    rounds = [[measure() for measure in contenders.values()] for _ in range(bench.runs)]
    alone = median([costs[0][0] for costs in rounds])
    for profiler, runs in zip(contenders, zip(*rounds)):
        inner, own = (median(costs) for costs in zip(*runs))
        print_row(profiler, f"{inner.wall:.2f}", f"{inner.wall / alone.wall - 1:+.1%}",
                  f"{inner.cpu:.2f}", f"{inner.cpu / alone.cpu - 1:+.1%}", f"{own.cpu:.2f}")
