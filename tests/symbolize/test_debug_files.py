"""A stripped program gets its names from a debug file: in a folder, on a server, or later."""

import os
import signal
import socket
import subprocess

import pytest

from support.harness import TESTS, shell, unspool
from support.recording import Recorded, isolation, public_unspool, record, require, running

NAMED = "^app;_start;.*;main;outer;middle;hot"
COMMANDS = {"record": "record -o named.spool ./app",
            "convert": "convert out.spool --debug-dir . -o named.spool"}


def build_stripped(folder, flags=""):
    shell(f"""gcc -O2 -g {flags} {TESTS}/programs/plain.c -o app && mkdir symbols &&
              objcopy --only-keep-debug app symbols/app.debug && strip app""", folder)


def test_a_folder_names_it_while_recording(folder):
    build_stripped(folder)
    record(folder, "perf", "--debug-dir", "symbols", "./app").assert_all("hot", NAMED)
    refused = unspool("--debug-dir", "missing", "touch", "ran", status=125, cwd=folder)
    assert "missing is not a folder" in refused.stderr and not (folder / "ran").exists()


def test_info_says_where_we_looked_and_convert_names_it_later(folder):
    build_stripped(folder)
    recorded = record(folder, "perf", "./app")
    assert recorded.count("hot") == 0
    assert f"{folder}/app.debug" in "".join(unspool("info", recorded.path).stdout.split())
    unspool("convert", "out.spool", "--debug-dir", "symbols", "-o", "named.spool", cwd=folder)
    Recorded(folder / "named.spool").assert_all("hot", NAMED)


def test_unwind_tables_come_from_the_debug_file_too(folder):
    build_stripped(folder, "-fno-asynchronous-unwind-tables")
    assert "without unwind tables" in record(folder, "perf", "./app").stderr
    recorded = record(folder, "perf", "--debug-dir", "symbols", "./app")
    recorded.assert_all("hot", NAMED)
    assert "without unwind tables" not in recorded.stderr


SERVE = """
import fcntl, os, socket, struct, subprocess, sys, time, urllib.request
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
subprocess.Popen(["debuginfod", "-d", ":memory:", "-F", "symbols"])  # It ends with the namespace.
url = os.environ["DEBUGINFOD_URLS"] = "http://127.0.0.1:8002"
for _ in range(600):
    try:
        urllib.request.urlopen(f"{url}/buildid/{sys.argv[1]}/debuginfo")
        break
    except OSError:
        time.sleep(0.1)
subprocess.run(sys.argv[2:], check=True)
"""


def client_environment(folder):
    direct = {key: text for key, text in os.environ.items() if not key.lower().endswith("_proxy")}
    return direct | {"DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "DEBUGINFOD_URLS": ""}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_real_debuginfod_names_it(folder, command):
    require("perf")
    # It listens on every interface, so it gets a network that has only loopback.
    isolated = [*isolation(), "--net"]
    build_id = "0123456789abcdef" * 2
    build_stripped(folder, f"-Wl,--build-id=0x{build_id}")
    record(folder, "perf", "./app")
    subprocess.run([*isolated, "/usr/bin/python3", "-c", SERVE, build_id,
                    public_unspool(), *COMMANDS[command].split()],
                   cwd=folder, env=client_environment(folder), check=True, timeout=120)
    Recorded(folder / "named.spool").assert_all("hot", NAMED)


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c_skips_a_download_and_keeps_the_output(folder, command):
    build_stripped(folder)
    record(folder, "perf", "./app")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        words = COMMANDS[command].replace("./app", "sh wait.sh").split()
        (folder / "wait.sh").write_text("trap '' INT; ./app; echo ended")
        with running([public_unspool(), *words], cwd=folder,
                     env=client_environment(folder) | urls) as process:
            assert command == "convert" or process.stdout.readline() == "ended\n"
            assert any("(Ctrl-C skips it)" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    assert Recorded(folder / "named.spool").count(r"app\+0x\w+") > 20
    assert "skipped" in unspool("info", folder / "named.spool").stdout
