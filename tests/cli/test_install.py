"""What `cmake --install` puts in place, and the help that it is made from."""

import gzip
import re
from pathlib import Path

import pytest

from support.harness import UNSPOOL, shell, unspool

SUBCOMMANDS = ["record", "view", "top", "diff", "convert", "info", "agent", "coverage", "doctor"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install {Path(UNSPOOL).parent} --prefix {folder}", folder)
    return folder


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_every_help_has_an_example_and_is_in_the_manual(prefix, subcommand):
    assert re.search(r"Examples:\n  \S*.*unspool", unspool(subcommand, "--help").stdout)
    manual = gzip.decompress((prefix / "share/man/man1/unspool.1.gz").read_bytes()).decode()
    assert f".SH {subcommand.upper()}\n" in manual


def test_the_installed_binary_tells_its_version(prefix):
    assert re.fullmatch(r"unspool \d+\.\d+\.\d+\n", shell("bin/unspool --version", prefix))


@pytest.mark.parametrize("line, expected", [
    ("conv", "convert"), ("--wa", "--wall"), ("top --callers x --tr", "--tree"),
    ("record --sampler pt", "ptrace"),
])
def test_bash_completes(prefix, line, expected):
    script = (f"source share/bash-completion/completions/unspool; COMP_WORDS=(bin/unspool {line}); "
              f"COMP_CWORD={len(line.split())}; "
              "_unspool bin/unspool ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo ${COMPREPLY[@]}")
    assert expected in shell(f"bash -c '{script}'", prefix).split()
