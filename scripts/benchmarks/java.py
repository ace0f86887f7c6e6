"""What profiling a JVM costs, beside its own Flight Recorder at the same rate."""

import shutil
from collections.abc import Iterator
from functools import partial

from bench import ROOT, Bench, Command, median, print_header, print_row
from samplers import SAMPLERS

# Only the event that a CPU profile needs, and stacks as deep as ours.
JFR = ["-XX:StartFlightRecording:filename=out.jfr,settings=none,"
       "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms",
       "-XX:FlightRecorderOptions:stackdepth=2048"]


def java_workloads(bench: Bench) -> Iterator[tuple[str, Command]]:
    """The arguments of `java` for each: one hot loop, and deep stacks of ever new code."""
    shutil.copy(ROOT / "tests" / "programs" / "Mixed.java", bench.folder)
    bench.run(["javac", "Mixed.java"])
    bench.run(["python3", "java_sources.py", "25"])
    workloads = {"loop": ["Mixed"], "javac": ["com.sun.tools.javac.Main", "@sources.txt"]}
    return ((name, run) for name, run in workloads.items() if not bench.only or name in bench.only)


def compare_with_jfr(bench: Bench) -> None:
    print_header("workload", "profiler", "wall, s", "slower by", "JVM's CPU, s", "more by",
                 "profiler's own CPU, s")
    for name, arguments in java_workloads(bench):
        contenders = {"none": partial(bench.run_inside, [], ["java", *arguments]),
                      "JFR": partial(bench.run_inside, [], ["java", *JFR, *arguments])}
        for sampler in SAMPLERS:
            contenders[sampler] = partial(bench.run_inside, bench.record(sampler),
                                          ["java", *arguments], sampler == "bpf")
        rounds = [[measure() for measure in contenders.values()] for _ in range(bench.runs)]
        alone = median([costs[0][0] for costs in rounds])
        for profiler, runs in zip(contenders, zip(*rounds)):
            inner, own = (median(costs) for costs in zip(*runs))
            print_row(name, profiler, f"{inner.wall:.2f}", f"{inner.wall / alone.wall - 1:+.1%}",
                      f"{inner.cpu:.2f}", f"{inner.cpu / alone.cpu - 1:+.1%}", f"{own.cpu:.2f}")
