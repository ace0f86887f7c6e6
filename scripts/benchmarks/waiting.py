"""What --wall costs: a program that switches all the time, and one that never does."""

from functools import partial

from bench import IS_ROOT, Bench, Command, print_header, print_row
from samplers import SAMPLERS, command_cost

WANTED_SWITCHES = 100_000  # In a second.
IDLERS = ("import threading, time\n"
          "for _ in range(1000): threading.Thread(target=time.sleep, args=[{}]).start()")


def tune_switcher(bench: Bench) -> tuple[Command, float]:
    """On one CPU, where a switch is cheapest and our share of it the largest."""
    spins = 4000
    for _ in range(6):
        command = ["taskset", "-c", "0", "./switcher", "50000", str(spins)]
        bench.run(command)
        rate = float(bench.read("stdout"))
        spins = round(spins * rate / WANTED_SWITCHES)
    return command, rate


def measure_switching(bench: Bench) -> None:
    command, rate = tune_switcher(bench)
    profilers = {"bpf, without --wall": bench.record("bpf")} if IS_ROOT else {}
    profilers |= {sampler: bench.record(sampler, "--wall") for sampler in SAMPLERS}
    alone, *ours = bench.medians(partial(command_cost, bench, profiler, command)
                                 for profiler in [[], *profilers.values()])
    print_header("switches a second", *profilers)
    print_row(f"{rate:.0f}", *(f"{cost.wall / alone.wall - 1:+.1%}" for cost in ours))


def measure_idling(bench: Bench) -> None:
    print_header("sampler", "our CPU for each further second of 1,000 idle threads, ms")
    for sampler in SAMPLERS:
        short, long = (bench.run_inside(bench.record(sampler, "--wall"),
                                        ["/usr/bin/python3", "-c", IDLERS.format(seconds)],
                                        sampler == "bpf")[1] for seconds in [2, 12])
        print_row(sampler, f"{(long.cpu - short.cpu) * 100:.0f}")
