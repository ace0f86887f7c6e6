"""What profiling a JVM costs, beside its own Flight Recorder at the same rate."""

import shutil
from collections.abc import Iterator

from bench import ROOT, Bench, Command
from runtime_cost import compare_with_own_profiler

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
    compare_with_own_profiler(bench, "java", "JFR", JFR, java_workloads(bench))
