"""Reports on a real terminal, and in pipes."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import unicodedata

import pytest

from support.answers import ask, functions, refusal
from support.harness import UNSPOOL
from support.pprof_files import Pprof

REPORTS = ["top A", "top A --tree", "top A --lines", "top A --by module", "top A --callers main",
           "info A", "diff A B --fail-above 99"]
HOSTILE = "evil\x1b]0;title\x07\r\x9b2J\u202e"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal")
    for name, weight in [("A", 1), ("B", 50)]:
        profile = Pprof((HOSTILE, "count"))
        for i in range(40):
            leaf = profile.location(f"shop::{'計算' * i}<{'T' * 80}>::f{i}", line=i + 1,
                                    file="/long/path" * 9 + ".cc")
            profile.sample(["main", *["nest"] * i, leaf], 1000 + i * weight, key=HOSTILE)
        (folder / name).write_bytes(bytes(profile.sample(["main", HOSTILE], 9000)))
    return folder


def on_terminal(folder, command, columns, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = {key: os.environ[key] for key in os.environ.keys() - {"COLUMNS", "NO_COLOR"}}
    shown = b""
    with open(ours, "rb", buffering=0) as screen:
        process = subprocess.Popen([UNSPOOL, *command.split()], cwd=folder, stdout=theirs,
                                   env=environment | {"TERM": "xterm"} | variables)
        os.close(theirs)
        with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
            while more := screen.read(4096):
                shown += more
        assert process.wait() == 0
    return shown.decode().replace("\r\n", "\n")


def width(line):
    return sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line)


@pytest.mark.parametrize("command", REPORTS)
@pytest.mark.parametrize("columns", [40, 80, 133])
def test_reports_fit_and_hold_no_control_characters(files, command, columns):
    text = on_terminal(files, command, columns, NO_COLOR="1")
    assert 30 < max(map(width, text.splitlines())) <= columns
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text)


def test_colour_is_for_terminals_that_want_it(files):
    assert "\x1b[1m" in on_terminal(files, "top A", 80)
    assert "\x1b" not in on_terminal(files, "top A", 80, TERM="dumb")
    assert b"\x1b" not in ask("top", files / "A").stdout


def test_a_terminal_gets_a_screenful_and_a_pipe_everything(files):
    assert "and 18 more" in on_terminal(files, "top A", 80)
    assert b"more" not in ask("top", files / "A").stdout


def test_errors_are_harmless_and_json_is_exact(files):
    assert "evil\\x1b]0" in refusal(files / "A", "--type", "absent")
    assert HOSTILE in functions(files / "A")


@pytest.mark.parametrize("command", ["top A", "top A --json", "info A", "convert A -o -",
                                     "diff A B"])
def test_a_reader_that_has_left_is_no_error(files, command):
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run([UNSPOOL, *command.split()], cwd=files, stdout=writing,
                         stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (0, b"")
