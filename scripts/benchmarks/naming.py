"""That naming grows with the code that was hit, and not with the file's debug data."""

from functools import partial

from bench import Bench, print_header, print_row
from recording import own_cost

UNIT_COUNTS = [0, 30, 300]


def build_program(bench: Bench, units: int) -> str:
    """The templates workload, linked with copies of itself that never run."""
    for unit in range(units):
        if not (bench.folder / f"unit{unit}.o").exists():
            bench.run(["objcopy", "-w", "--localize-symbol=*", "--remove-section=.group",
                       "templates.o", f"unit{unit}.o"])
    others = [f"unit{unit}.o" for unit in range(units)]
    objects = [*others[:units // 2], "templates.o", *others[units // 2:]]
    bench.run(["g++", "-fuse-ld=mold", *objects, "-o", f"large{units}"])
    return f"./large{units}"


def measure_naming(bench: Bench) -> None:
    bench.run(["g++", "-O2", "-g", "-fno-gnu-unique", "-c", "templates.cc"])
    print_header("compilation units", "DWARF, MB", "our CPU, ms", "wall added, ms", "functions")
    for units in UNIT_COUNTS:
        program = build_program(bench, units)
        bench.run(["size", "-A", program])
        sections = [line.split() for line in bench.read("stdout").splitlines()]
        dwarf = sum(int(row[1]) for row in sections if row and row[0].startswith(".debug_"))
        (cost,) = bench.medians([partial(own_cost, bench, bench.record("perf"), [program], False)])
        bench.run([bench.unspool, "top", "-n", "0", "--json", "out.spool"])
        print_row(units + 1, f"{dwarf / 1e6:.0f}", f"{cost.cpu * 1e3:.0f}",
                  f"{cost.wall * 1e3:.0f}",
                  bench.read("stdout").count('"self"'))
