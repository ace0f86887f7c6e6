"""How quickly large profiles are read, beside `go tool pprof`."""

import os
import subprocess
from functools import partial

from bench import IS_ROOT, Bench, print_header, print_row

STACKS = 150_000


def make_collapsed(bench: Bench, stacks: int) -> str:
    name = f"big-{stacks}.folded"
    if not (bench.folder / name).exists():
        bench.run(["sh", "-c", f"python3 big_profile.py {stacks} > {name}"])
    return name


def peak_megabytes(bench: Bench, name: str) -> float:
    """The pages of the mapped file count too."""
    with bench.start([bench.unspool, "top", name]) as top:
        return int(os.wait4(top.pid, 0)[2].ru_maxrss) * 1024 / 1e6


def megabytes(bench: Bench, name: str) -> str:
    return f"{(bench.folder / name).stat().st_size / 1e6:.1f}"


def measure_growth(bench: Bench) -> None:
    names = [make_collapsed(bench, stacks) for stacks in (STACKS, 10 * STACKS)]
    small, large = bench.medians(partial(bench.run, [bench.unspool, "top", name]) for name in names)
    peaks = [peak_megabytes(bench, name) for name in names]
    print_header("`top` of collapsed stacks, MB", "wall, s", "CPU, s", "peak memory, MB")
    for name, cost, peak in zip(names, (small, large), peaks):
        print_row(megabytes(bench, name), f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{peak:.0f}")
    print_row("ratio", f"{large.wall / small.wall:.1f}", f"{large.cpu / small.cpu:.1f}",
              f"{peaks[1] / peaks[0]:.1f}")
    (bench.folder / names[1]).unlink()


def compare_with_pprof(bench: Bench) -> None:
    bench.run([bench.unspool, "convert", make_collapsed(bench, STACKS), "-o", "big.pb.gz"])
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    ours, peer = bench.medians([partial(bench.run, [bench.unspool, "top", "big.pb.gz"]),
                                partial(bench.run, [pprof, "-top", "big.pb.gz"], IS_ROOT)])
    print_header("`top` of pprof, MB", "wall, s", "`go tool pprof -top`", "ratio",
                 "CPU, s", "pprof's", "ratio")
    print_row(megabytes(bench, "big.pb.gz"), f"{ours.wall:.2f}", f"{peer.wall:.2f}",
              f"{peer.wall / ours.wall:.1f}",
              f"{ours.cpu:.2f}", f"{peer.cpu:.2f}", f"{peer.cpu / ours.cpu:.1f}")
