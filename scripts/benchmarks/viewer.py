"""How fast the viewer opens and responds, in headless Chromium without a GPU."""

import json
import subprocess

from bench import ROOT, Bench, print_header, print_row

STEPS = ["speedscope", "open", "hover", "zoom", "zoom out", "search", "invert", "range"]
# speedscope is spared the larger file.
STACKS_AND_PEER: list[tuple[int, list[str]]] = [(150_000, ["--peer"]), (1_000_000, [])]


def compare_with_speedscope(bench: Bench) -> None:
    print_header("stacks", "ms", *STEPS)
    profile, once, timed = map(bench.folder.joinpath, ["big.txt", "once.txt", "big.cpuprofile"])
    for stacks, peer in STACKS_AND_PEER:
        bench.run(["python3", "big_profile.py", str(stacks)])
        (bench.folder / "stdout").rename(profile)
        # Selecting a range takes times. A .cpuprofile has one for each count.
        with profile.open() as lines, once.open("w") as out:
            out.writelines(line.rpartition(" ")[0] + " 1\n" for line in lines)
        bench.run([bench.unspool, "convert", str(once), "-o", str(timed)])
        script = ROOT / "viewer" / "web" / "benchmarks" / "browser.js"
        command = ["node", str(script), str(bench.runs), str(profile), str(timed), *peer]
        medians = json.loads(subprocess.check_output(command))
        for clock in ["wall", "cpu"]:
            cells = [medians.get(f"{step} {clock}") for step in STEPS]
            print_row(f"{stacks:,}", clock, *(f"{cell:.0f}" if cell else "-" for cell in cells))
