"""The agent, for minutes on end, over busy services and steady process churn."""

import os
import re
import time
from pathlib import Path

from bench import IS_ROOT, Bench, print_header, print_row

# One CPU's worth of work in all: a database, a Python service, and 50 brief processes a second.
WORK = """
while :; do sqlite3 :memory: '.read query.sql' >/dev/null; sleep 3; done &
/usr/bin/python3 -c 'import json, time
while True: json.loads(json.dumps(list(range(40000)))); time.sleep(0.02)' &
while :; do sort query.sql >/dev/null; sleep 0.04; done &
exec ./unspool agent --store store
"""
READINGS = 6


def read_usage(pid: int) -> tuple[float, float, int]:
    """CPU seconds, megabytes that are not mapped files, and descriptors."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    status = Path(f"/proc/{pid}/status").read_text()
    kibibytes = sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status)))
    return (sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), kibibytes * 1024 / 1e6,
            len(os.listdir(f"/proc/{pid}/fd")))


def soak(bench: Bench) -> None:
    """It lasts $SOAK_SECONDS, or half an hour."""
    if not IS_ROOT:
        return print("It needs root, for a PID namespace of its own.")
    step = int(os.environ.get("SOAK_SECONDS", 1800)) / READINGS
    isolated = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", WORK]
    process = bench.start(isolated, as_root=True)
    time.sleep(5)
    agent = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    print_header("minute", "share of the machine's CPU", "MB", "descriptors")
    spent = read_usage(agent)[0]
    for reading in range(1, READINGS + 1):
        time.sleep(step)
        cpu, megabytes, descriptors = read_usage(agent)
        share = (cpu - spent) / step / len(os.sched_getaffinity(0))
        print_row(f"{reading * step / 60:.0f}", f"{share:.2%}", f"{megabytes:.0f}", descriptors)
        spent = cpu
    stored = sum(path.stat().st_size for path in (bench.folder / "store").iterdir())
    print(f"\nThe store grows by {stored / (READINGS * step) * 86400 / 1e6:.0f} MB a day.")
    process.kill()
    process.wait()
