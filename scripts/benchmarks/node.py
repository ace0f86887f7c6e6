"""What profiling Node.js costs, beside its own --cpu-prof at the same rate."""

import os
import shutil

from bench import ROOT, Bench
from runtime_cost import compare_with_own_profiler

NODE = os.environ.get("UNSPOOL_NODE", "node")
CPU_PROF = ["--cpu-prof", "--cpu-prof-interval=1001", "--cpu-prof-name=out.cpuprofile"]
# One hot loop, and many short functions under deep stacks.
WORKLOADS = {"loop": ["mixed.js"], "library": ["node_library.js", "1500"]}


def compare_with_cpu_prof(bench: Bench) -> None:
    shutil.copy(ROOT / "tests" / "programs" / "mixed.js", bench.folder)
    chosen = [item for item in WORKLOADS.items() if not bench.only or item[0] in bench.only]
    compare_with_own_profiler(bench, NODE, "--cpu-prof", CPU_PROF, chosen)
