"""The programs of tests/programs, whose true stacks are known, under each sampler."""

import re
import shlex
import shutil
import tomllib

import pytest

from support.harness import TESTS, shell
from support.recording import open_folder, record

CASES = tomllib.loads((TESTS / "programs" / "cases.toml").read_text())
SAMPLERS_OF_GROUP = {
    "basic": ["bpf", "perf", "ptrace"],
    "hard": ["bpf", "perf", "ptrace"],
    "deep": ["bpf", "ptrace"],
}


@pytest.fixture(scope="module")
def built(request):
    with open_folder() as folder:
        shutil.copytree(TESTS / "programs", folder, dirs_exist_ok=True)
        folder.chmod(0o777)
        shell(CASES[request.param].get("build", "true"), folder)
        yield folder, CASES[request.param]


def plain(stack):
    """Drops each frame's source position and argument list."""
    stack = re.sub(r" \([^();]*\)(?=;|$)", "", stack)
    return re.sub(r"(?<=[\w>])\([^();]*\)( const)?(?=;|$)", "", stack)


@pytest.mark.parametrize(
    "built, sampler",
    [(name, sampler) for name, case in CASES.items()
     for sampler in SAMPLERS_OF_GROUP.get(case["group"], [])],
    indirect=["built"], scope="module")
def test_stacks_are_true(built, sampler):
    folder, case = built
    (folder / "out.spool").unlink(missing_ok=True)
    recorded = record(folder, sampler, "--", *shlex.split(case.get("run", "./app")))
    stacks = {}
    for stack, count in recorded.stacks.items():
        stacks[";" + plain(stack)] = stacks.get(";" + plain(stack), 0) + count
    recorded.stacks = stacks
    recorded.assert_all(f";(?:{case['in']})", case["stack"], least=50)
