"""Stacks of a Go program stay whole where it changes between a goroutine's stack and a thread's."""

import functools
import os
import shutil

import pytest

from support.harness import TESTS, shell
from support.recording import commonest, record, shared_folder

MAIN = r"runtime\.main;main\.main;main\.step"
# For each mode: the samples to look at, and what their stacks must hold.
CASES = {
    "systemstack": (r"runtime\.gentraceback|runtime\.tracebackPCs",
                    MAIN + r";runtime\.Callers;runtime\.callers;.*runtime\.callers\.func1"),
    "morestack": (r"runtime\.copystack",
                  r"main\.grow;(main\.recurse;)+.*runtime\.newstack|runtime\.shrinkstack"),
    "vdso":
    (r"runtime\.nanotime1|time\.now", MAIN + r";time\.Now|runtime\.sysmon|runtime\.schedule"),
    "cgo": (";spin_in_c", MAIN + r";.*runtime\.cgocall;.*spin_in_c"),
    "callback": (r"main\.spin", MAIN + r";.*;call_back;.*main\.spinInGo;main\.spin"),
    "foreign-thread":
    (r"main\.spin", r"start_thread;run_thread;call_back;.*main\.spinInGo;main\.spin"),
}


@functools.cache
def switches():
    folder = os.path.join(shared_folder().name, "switches")
    os.mkdir(folder)
    for name in ["switches.go", "switches.c", "marks.h"]:
        shutil.copy(TESTS / "unwind" / "programs" / name, folder)
    shell("go mod init switches && go build -buildvcs=false", folder)
    return os.path.join(folder, "switches")


@pytest.mark.parametrize("sampler", ["bpf", "ptrace"])
@pytest.mark.parametrize("mode", CASES)
def test_both_stacks_are_joined(folder, mode, sampler):
    recorded = record(folder, sampler, switches(), mode)
    # A tracer that is late can put much weight on the first instruction of Go's preemption handler.
    recorded.stacks = {s: n for s, n in recorded.stacks.items() if "__restore_rt" not in s}
    recorded.assert_all(*CASES[mode])
    assert recorded.count(r"\[truncated\];time\.now") == 0
    assert recorded.count(r"\[truncated\]") <= recorded.info["samples"] * 0.03, \
        commonest(recorded.stacks)
