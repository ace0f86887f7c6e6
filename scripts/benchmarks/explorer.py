"""How fast the explorer opens a day's store of 100 processes, in headless Chromium."""

import json
import subprocess

from bench import ROOT, Bench, print_header, print_row

START_MS = 1_735_689_600_000  # Of a generated store.
# It takes in the planted spike, and begins and ends inside a segment.
HOUR = f"time={START_MS + 715 * 60_000}-{START_MS + 775 * 60_000}"
# Each its fragment of the URL, and its target in milliseconds.
VIEWS = {
    "list, last hour": ("time=1h", 1000),
    "list, 24 hours": ("time=24h", 1000),
    "an hour of the busiest group": (f"{HOUR}&open=1&groups=service0", 2000),
    "an hour of every process": (f"{HOUR}&open=1", 2000),
    "24 hours of the busiest group": ("time=24h&open=1&groups=service0", None),
    "24 hours of every process": ("time=24h&open=1", None),
}
FIGURES = {"wall": "ms", "cpu": "CPU ms", "server cpu": "of that, unspool",
           "server": "unspool's peak MB", "page": "page's peak MB"}


def measure_opening(bench: Bench) -> None:
    store = bench.folder / "store"
    subprocess.run([ROOT / "build" / "tests" / "generate_store", store, "1440", "100"], check=True)
    megabytes = sum(path.stat().st_size for path in store.iterdir()) / 1e6
    print(f"The store has four busy CPUs at 49 Hz, and takes {megabytes:.0f} MB.\n")
    script = ROOT / "viewer" / "web" / "benchmarks" / "explorer.js"
    views = [f"{name}={fragment}" for name, (fragment, _) in VIEWS.items()]
    medians = json.loads(
        subprocess.check_output(["node", str(script), str(bench.runs), str(store), *views]))
    print_header("view", "target ms", *FIGURES.values())
    for name, (_, target) in VIEWS.items():
        cells = [round(medians[f"{name} {figure}"]) for figure in FIGURES]
        print_row(name, target or "-", *cells)
