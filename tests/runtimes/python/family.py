"""Forks, runs other programs and becomes one. Each of those prints who traces it."""

import os
import subprocess
import sys

from native import library as native

TELL_TRACER = ["grep", "TracerPid", "/proc/self/status"]


def in_parent():
    native.burn(100)


def in_fork():
    native.burn(100)


def in_second_python():
    native.burn(100)


if sys.argv[1:]:
    in_second_python()
    os.execvp(TELL_TRACER[0], TELL_TRACER)
in_parent()
if os.fork() == 0:
    in_fork()
    os._exit(0)
os.wait()
subprocess.run(TELL_TRACER, check=True)
os.execv(sys.executable, [sys.executable, __file__, "again"])
