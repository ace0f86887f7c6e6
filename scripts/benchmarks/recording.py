"""What a whole recording costs, beside perf's cheapest mode and samply."""

import re
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from bench import IS_ROOT, ROOT, Bench, Command, Cost, print_header, print_row

PERF = "perf record -e {} -F 999 -g --no-bpf-event -N -o perf.data --"
# Each sampler, and whether it runs as root.
USERS = [("perf", False), ("bpf", True)] if IS_ROOT else [("perf", False)]


def own_cost(bench: Bench, profiler: Command, command: Command, as_root: bool) -> Cost:
    return bench.run_inside(profiler, command, as_root)[1]


def perf_cost(bench: Bench, command: Command, sees_kernel: bool) -> Cost:
    """As root where we can, since some kernels refuse perf's side records to other users."""
    event = "cpu-clock" if sees_kernel else "cpu-clock:u"
    recording = own_cost(bench, PERF.format(event).split(), command, IS_ROOT)
    return recording + bench.run(["perf", "script", "--force", "--no-inline"], IS_ROOT)


def samply_size(bench: Bench, command: Command) -> str:
    """It does not start, even as root, where perf_event_paranoid is above 1."""
    samply = shutil.which("samply")
    if samply is None or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
        return "-"
    bench.run([samply, "record", "--save-only", "-r", "999", "-o", "samply.json.gz", *command])
    return bench.kilobytes("samply.json.gz")


def whole_share(bench: Bench) -> str:
    info = bench.info()
    return f"{100 * info['complete'] / (info['complete'] + info['truncated']):.1f}%"


def compare_with_perf(bench: Bench) -> None:
    print_header("workload", "sampler", "own CPU, ms", "perf's", "ratio", "wall added, ms",
                 "perf's", "ratio", "whole", "file, KB", "samply's")
    for name, command in bench.workloads():
        peer_size = samply_size(bench, command)
        for sampler, as_root in USERS:
            ours, perfs = bench.medians([
                partial(own_cost, bench, bench.record(sampler), command, as_root),
                partial(perf_cost, bench, command, as_root)])
            print_row(name, sampler, f"{ours.cpu * 1e3:.0f}", f"{perfs.cpu * 1e3:.0f}",
                      f"{ours.cpu / perfs.cpu:.2f}", f"{ours.wall * 1e3:.0f}",
                      f"{perfs.wall * 1e3:.0f}", f"{ours.wall / perfs.wall:.2f}",
                      whole_share(bench), bench.kilobytes("out.spool"), peer_size)


def watch_memory(bench: Bench, command: Command, as_root: bool) -> list[float]:
    """Megabytes that are not mapped files, every 2 ms. The kernel's rings count as files."""
    process = bench.start(command, as_root)
    sizes = []
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        sizes.append(sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status))) * 1024 / 1e6)
        time.sleep(0.002)
    (bench.folder / "out.spool").unlink()
    return sizes


def measure_memory(bench: Bench) -> None:
    print_header("workload", *(f"peak with {sampler}, MB" for sampler, _ in USERS))
    for name, command in bench.workloads():
        print_row(
            name,
            *(f"{max(watch_memory(bench, [*bench.record(sampler), *command], as_root)):.0f}"
              for sampler, as_root in USERS))
    steady = [*bench.record("perf", "-F", "10000"), "./gaps", "4096", "30"]
    sizes = watch_memory(bench, steady, False)
    print("\n30 s of a steady program at 10 kHz, MB at each sixth:",
          ", ".join(f"{sizes[len(sizes) * sixth // 6]:.1f}" for sixth in range(1, 6)))


def measure_start_up(bench: Bench) -> None:
    print_header("sampler", "`unspool true`, ms", "CPU, ms")
    for sampler, as_root in [*USERS, ("ptrace", False)]:
        def once(sampler: str = sampler, as_root: bool = as_root) -> Cost:
            # The kernel keeps its perf hooks on for a second, which would hide their cost.
            time.sleep(1.2)
            return bench.run([*bench.record(sampler), "true"], as_root)

        (cost,) = bench.medians([once])
        print_row(sampler, f"{cost.wall * 1e3:.0f}", f"{cost.cpu * 1e3:.0f}")


def measure_unwinding(_: Bench) -> None:
    name = "unwind_warm_benchmark"
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", name], check=True,
                   stdout=subprocess.DEVNULL)
    subprocess.run([ROOT / "build" / "tests" / name], check=True)
