"""What the probes of --calls cost, beside what the summary says that they cost."""

import json
import re
import statistics
from functools import partial

from bench import IS_ROOT, Bench, print_header, print_row


def probe(bench: Bench, kibibytes: int) -> tuple[float, ...]:
    """In microseconds: a probe's true cost, its reported cost, and the mean call in the table."""
    command = ["./probed", str(kibibytes)]
    bench.run(command)
    alone = float(bench.read("stdout"))
    bench.run([*bench.record("bpf", "--calls", "^timed_callee$"), *command], True)
    cost = (float(bench.read("stdout")) - alone) / 2000  # An entry and a return.
    reported = re.findall(r"at ([0-9.]+) µs each", bench.read("stderr"))[0]
    bench.run([bench.unspool, "top", "--json", "out.spool"])
    return cost, float(reported), json.loads(bench.read("stdout"))["calls"][0]["mean"] / 1000


def measure_probe_cost(bench: Bench) -> None:
    if not IS_ROOT:
        print("--calls needs root")
        return
    print_header("live stack (KiB)", "a probe (µs)", "as reported (µs)",
                 "left in a call's time (µs)")
    for kibibytes in [0, 50, 200]:
        runs = [probe(bench, kibibytes) for _ in range(bench.runs)]
        print_row(kibibytes, *(f"{statistics.median(figures):.2f}" for figures in zip(*runs)))
    print()
    modes: dict[str, list[str]] = {
        "none": [], "one function": ["--calls", "^getppid$"],
        "about 200": ["--calls", "^_IO_[a-v]"]}
    costs = bench.medians(partial(bench.run, [*bench.record("bpf", *options), "true"], True)
                          for options in modes.values())
    print_header("probes", "`unspool true` (ms)")
    for name, cost in zip(modes, costs):
        print_row(name, f"{cost.wall * 1000:.0f}")
