"""What the end-to-end tests share: running the binary, and reading what it wrote."""

import json
import os
import shutil
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
UNSPOOL = os.environ.get("UNSPOOL", str(TESTS.parent / "build" / "unspool"))
NODE = Path(os.environ.get("UNSPOOL_NODE") or shutil.which("node")).resolve()
os.unsetenv("COLUMNS")  # Readline exports it unseen, and tables would be cut to fit.


def unspool(*arguments, status=0, **options):
    """Runs the binary, asserts its exit status, and returns the finished process."""
    options = {"capture_output": True, "text": True, "timeout": 120} | options
    ran = subprocess.run([UNSPOOL, *map(str, arguments)], **options)
    assert ran.returncode == status, ran.stderr
    return ran


def unspool_json(*arguments, **options):
    return json.loads(unspool(*arguments, "--json", **options).stdout)


def shell(command, cwd):
    """Runs a shell command that must succeed, and returns its standard output."""
    ran = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, f"{command}\n{ran.stderr}"
    return ran.stdout


def parse_collapsed(text):
    """Returns {"root;...;leaf": count}."""
    counts = {}
    for line in text.splitlines():
        stack, _, count = line.rpartition(" ")
        counts[stack] = counts.get(stack, 0) + int(count)
    return counts
