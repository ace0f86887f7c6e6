"""What the suites share: a scratch folder, timing a command inside a profiler, and tables."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BENCHMARKS = ROOT / "tests" / "benchmarks"
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
Command = Sequence[str]


@dataclass(frozen=True)
class Cost:
    """In seconds."""

    wall: float
    cpu: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.cpu + other.cpu)

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.wall - other.wall, self.cpu - other.cpu)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(c.wall for c in costs), statistics.median(c.cpu for c in costs))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


class Bench:
    """A folder that an ordinary user can work in, with the workloads and the binary."""

    def __init__(self, runs: int, only: Sequence[str]) -> None:
        self.runs = runs
        self.only = only
        self.folder = Path(tempfile.mkdtemp(prefix="unspool-bench-"))
        shutil.copytree(BENCHMARKS / "workloads", self.folder, dirs_exist_ok=True)
        self.folder.chmod(0o777)
        for as_root in [False, True]:  # For the cache of inflated debug sections.
            (self.folder / f"home-{as_root}").mkdir()
            if IS_ROOT and not as_root:
                os.chown(self.folder / f"home-{as_root}", NOBODY, NOBODY)
        self.unspool = str(shutil.copy(ROOT / "build" / "unspool", self.folder))
        for source in (BENCHMARKS / "programs").glob("*.c"):
            self.run(["gcc", "-O2", "-pthread", str(source), "-o", source.stem])

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder)

    def workloads(self, listing: str = "workloads.toml") -> Iterator[tuple[str, Command]]:
        """Builds each as an ordinary user, so that both kinds of user can run it."""
        for name, workload in tomllib.loads((self.folder / listing).read_text()).items():
            if not self.only or name in self.only:
                self.run(["sh", "-c", workload.get("build", "true")])
                yield name, shlex.split(workload["run"])

    def start(self, command: Command, as_root: bool = False) -> subprocess.Popen[bytes]:
        """Standard output goes to the file `stdout`. One PATH serves both users."""
        identity: dict[str, Any] = {}
        if IS_ROOT and not as_root:
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        path = [p for p in os.get_exec_path() if not IS_ROOT or not p.startswith(str(Path.home()))]
        environment = {"PATH": ":".join(path), "HOME": str(self.folder / f"home-{as_root}")}
        with open(self.folder / "stdout", "w") as out, open(self.folder / "stderr", "w") as errors:
            return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=out,
                                    stderr=errors, stdin=subprocess.DEVNULL, **identity)

    def run(self, command: Command, as_root: bool = False) -> Cost:
        """The cost of a command and of all that it waits for."""
        began = time.monotonic()
        process = self.start(command, as_root)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        cost = Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime)
        if process.returncode != 0:
            raise SystemExit(f"{shlex.join(command)} failed:\n{self.read('stderr')}")
        for path in self.folder.iterdir() if as_root else []:
            if path.is_file():
                os.chown(path, NOBODY, NOBODY)
        return cost

    def run_inside(self, profiler: Command, command: Command,
                   as_root: bool = False) -> tuple[Cost, Cost]:
        """The command's cost under the profiler, and the profiler's own."""
        whole = self.run([*profiler, "./timed", "timed.txt", *command], as_root)
        inner = Cost(*map(float, self.read("timed.txt").split()))
        return inner, whole - inner

    def medians(self, contenders: Iterable[Callable[[], Cost]]) -> list[Cost]:
        """Takes turns, so that a change in the machine's speed falls on all alike."""
        listed = list(contenders)
        rounds = [[measure() for measure in listed] for _ in range(self.runs)]
        return [median(costs) for costs in zip(*rounds)]

    def record(self, sampler: str, *options: str) -> Command:
        return [self.unspool, "record", "--sampler", sampler, "-o", "out.spool", *options, "--"]

    def info(self) -> dict[str, Any]:
        self.run([self.unspool, "info", "--json", "out.spool"])
        return dict(json.loads(self.read("stdout")))

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    def kilobytes(self, name: str) -> str:
        return f"{(self.folder / name).stat().st_size / 1000:.0f}"
