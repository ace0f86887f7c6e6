"""The ptrace sampler leaves the target's system calls, signals and job control alone."""

import errno
import os
import random
import signal
import subprocess
import time

import pytest

from support.recording import (Recorded, identity_for, program, public_unspool, record, recorder,
                               stat_fields, wait_for_cpu, wait_until)


AWAIT_TRACER = """
import os, signal, time
def is_traced(): return "TracerPid:\\t0" not in open("/proc/self/status").read()
while not is_traced(): time.sleep(0.01)
"""


def run_python(folder, sampler, script, *options):
    """Without root, `auto` traces Python too."""
    command = [public_unspool(), "--sampler", sampler, *options, "/usr/bin/python3", "-c",
               AWAIT_TRACER + script]
    return subprocess.run(command, cwd=folder, capture_output=True, timeout=40,
                          **identity_for("ptrace", folder))


@pytest.mark.parametrize("mode", ["plain", "writing"])
def test_system_calls_and_signals_are_undisturbed(folder, mode):
    recorded = record(folder, "ptrace", "-F", 5000, program("undisturbed"), mode)
    assert recorded.stdout == "undisturbed\n"
    assert recorded.info["samples"] > 200


FILLS_AMONG_SIGNALS = """
reader = os.getpid()
if (sender := os.fork()) == 0:
    while True: os.kill(reader, signal.SIGWINCH); time.sleep(0.003)
zeros = os.open("/dev/zero", os.O_RDONLY)
print({len(fill) for _ in range(500)
       for fill in [os.read(zeros, 200000), os.pread(zeros, 200000, 0), os.getrandom(200000)]})
os.kill(sender, signal.SIGKILL)
"""


def test_an_ignored_signal_cuts_no_read_short(folder):
    assert run_python(folder, "ptrace", FILLS_AMONG_SIGNALS).stdout == b"{200000}\n"


WAITS_AMONG_SIGNALS = """
import ctypes, select
signal.signal({number}, signal.SIG_IGN)
waiter, (reader, writer), epoll = os.getpid(), os.pipe(), select.epoll()
epoll.register(reader)
if os.fork() == 0:
    end = time.monotonic() + 0.7
    while time.monotonic() < end: os.kill(waiter, {number}); time.sleep(0.0001)
    os._exit(0)
os.close(writer)
print(ctypes.CDLL(None).epoll_wait(epoll.fileno(), ctypes.create_string_buffer(16), 1, -1))
"""


@pytest.mark.parametrize("name", ["SIGWINCH", "SIGTSTP", "SIGTTIN", "SIGTTOU"])
def test_an_ignored_signal_ends_no_wait_during_a_recording_or_at_its_end(folder, name):
    script = WAITS_AMONG_SIGNALS.format(number=f"signal.{name}")
    assert run_python(folder, "ptrace", script, "-d", "600ms").stdout == b"1\n"


def test_a_blocked_thread_is_never_woken(folder):
    script = "import time, resource as r; time.sleep(0.05); n = lambda: r.getrusage(0).ru_nvcsw; " \
             "before = n(); time.sleep(0.3); print(n() - before)"
    assert int(record(folder, "ptrace", "/usr/bin/python3", "-c", script).stdout) <= 5


def test_a_stopped_target_stays_stopped_until_it_is_continued(folder):
    with recorder(folder, "ptrace", "sh", "-c",
                  f"echo $$; exec {program('burner')} 60000") as process:
        pid = int(process.stdout.readline())
        wait_for_cpu(pid, 0.05)
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.2)
        wait_until(lambda: stat_fields(pid)[0] in "tT")
        used = stat_fields(pid)[11]
        time.sleep(0.2)
        assert stat_fields(pid)[11] == used
        os.kill(pid, signal.SIGCONT)
        wait_for_cpu(pid, 0.05)
        os.kill(pid, signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM
    Recorded(folder / "out.spool").assert_all("hot", ";main;outer;hot")


def test_a_parent_sees_its_traced_child_stop_and_exit(folder):
    script = ("import os, signal\n"
              "if (pid := os.fork()) == 0: os.kill(os.getpid(), signal.SIGSTOP); os._exit(9)\n"
              "print(os.WSTOPSIG(os.waitpid(pid, os.WUNTRACED)[1]))\n"
              "os.kill(pid, signal.SIGCONT); print(os.WEXITSTATUS(os.waitpid(pid, 0)[1]))")
    assert record(folder, "ptrace", "/usr/bin/python3", "-c", script).stdout.split() == ["19", "9"]


def test_killing_us_costs_the_target_one_interrupted_call_at_most(folder):
    """That is the call in which we had stopped it, and which we had yet to restart."""
    moments = random.Random(1)
    for _ in range(4):
        script = f"echo ready; exec {program('undisturbed')} forgiving"
        with recorder(folder, "ptrace", "sh", "-c", script) as process:
            assert process.stdout.readline() == "ready\n"
            time.sleep(moments.uniform(0, 0.2))
            process.kill()
            assert process.stdout.read() == "undisturbed\n", process.stderr.read()


@pytest.mark.parametrize("mode", ["plain", "writing"])
@pytest.mark.parametrize("duration", ["200ms", "250ms", "300ms"])
def test_the_end_of_a_recording_disturbs_nothing(folder, duration, mode):
    recorded = record(folder, "ptrace", "-F", 5000, "-d", duration, program("undisturbed"), mode)
    assert recorded.stdout == "undisturbed\n", recorded.stderr


@pytest.mark.parametrize("sampler", ["ptrace", "auto"])
def test_an_exec_by_a_later_thread_goes_through(folder, sampler):
    script = ("import os, threading, time\n"
              "threading.Timer(0.1, os.execv, ['/bin/echo', ['echo', 'through']]).start()\n"
              "time.sleep(60)")
    ran = run_python(folder, sampler, script)
    assert (ran.returncode, ran.stdout) == (0, b"through\n")


@pytest.mark.parametrize("sampler", ["ptrace", "auto"])
def test_large_writes_are_whole(folder, sampler):
    script = ("import os, random, time\n"
              "data = random.Random(1).randbytes(4 << 20)\n"
              "for _ in range(20): assert os.write(1, data) == len(data); sum(range(20000))")
    ran = run_python(folder, sampler, script)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout == random.Random(1).randbytes(4 << 20) * 20


PEER_CLOSES_IN_THE_FOURTH_WRITE = """
import socket
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
ours, theirs = socket.socketpair()
if os.fork() == 0:
    left = 112 << 20
    while left > 0: left -= len(theirs.recv(min(left, 1 << 16)))
    time.sleep(0.2); os._exit(0)
theirs.close()
print([os.write(ours.fileno(), bytes(32 << 20)) == 32 << 20 for _ in range(4)])
"""


def test_a_write_that_is_short_for_its_own_reason_is_not_tried_again(folder):
    ran = run_python(folder, "ptrace", PEER_CLOSES_IN_THE_FOURTH_WRITE, "-F", "5000")
    assert (ran.returncode, ran.stdout) == (0, b"[True, True, True, False]\n")


PEERS_CLOSE_AND_KEEP_THE_CPU = """
import socket
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
raised, data = [], bytes(8 << 20)
signal.signal(signal.SIGPIPE, lambda *_: raised.append(1))
def write_to_closing_peer():
    theirs, ours = {connect}
    if os.fork() == 0:
        os.read(theirs, 1 << 16); os.close(theirs)
        while time.process_time() < 0.003: pass
        os._exit(0)
    os.close(theirs)
    assert 0 < os.write(ours, data) < len(data)
    os.close(ours); os.wait()
for _ in range(40):
    if os.fork() == 0:  # Only a thread's first write finds it unwatched.
        for _ in range(4): write_to_closing_peer()
        os._exit(len(raised))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.parametrize("connect, signals", [
    ("[end.detach() for end in socket.socketpair()]", b"0"), ("os.pipe()", b"4"),
], ids=["socket", "pipe"])
def test_a_peer_that_closes_in_a_write_raises_sigpipe_only_on_a_pipe(folder, connect, signals):
    script = PEERS_CLOSE_AND_KEEP_THE_CPU.format(connect=connect)
    assert run_python(folder, "ptrace", script, "-F", "5000").stdout.split() == [signals] * 40


TCP_PEERS_RESET = """
import socket
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
def write_until_reset():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours, theirs = socket.create_connection(listener.getsockname()), listener.accept()[0]
    if os.fork() == 0:
        theirs.recv(1 << 16); time.sleep({delay}); theirs.close()
        while time.process_time() < 0.003: pass
        os._exit(0)
    theirs.close()
    try:
        while True: os.write(ours.fileno(), bytes(16 << 20))
    except OSError as error: os._exit(error.errno)
for _ in range(40):
    if os.fork() == 0: write_until_reset()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.parametrize("delay", [0, 0.02], ids=["at once", "while the rest waits"])
def test_a_tcp_reset_in_a_write_is_told_as_an_error_and_raises_no_sigpipe(folder, delay):
    ran = run_python(folder, "ptrace", TCP_PEERS_RESET.format(delay=delay), "-F", "5000")
    assert ran.stdout.split() == [b"%d" % errno.ECONNRESET] * 40


WRITES_AMONG_RIVALS = """
import os, sys, time
writer, start = os.getpid(), time.monotonic()
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        time.sleep(0.3); os.sched_setscheduler(writer, os.SCHED_IDLE, os.sched_param(0))
        while time.monotonic() < start + 1.5: pass
        os._exit(0)
os.write(2, b"%d" % os.write(1, bytes(64 << 20))); os._exit(0)
"""


@pytest.mark.parametrize("rivals", [0, 6])
def test_a_write_that_outlasts_the_recording_tells_its_true_count(folder, rivals):
    with recorder(folder, "ptrace", "-F", 5000, "-qd", "0.5s", "/usr/bin/python3", "-c",
                  WRITES_AMONG_RIVALS, rivals) as process:
        received = 0
        slow_until = time.monotonic() + 1.5
        while part := os.read(process.stdout.fileno(), 1 << 16):
            received += len(part)
            time.sleep(0.002 if time.monotonic() < slow_until else 0)
        assert int(process.stderr.read()) == received


STARTS_DAEMONS = """
reader, writer = os.pipe()
for _ in range(40):
    if os.fork() == 0:
        if os.fork() == 0:
            while time.process_time() < 0.01: pass
            os.write(writer, b"%d" % is_traced())
        os._exit(0)
    os.wait()
    os.write(1, os.read(reader, 1))
"""


def test_an_orphan_of_python_is_still_taken_for_python(folder):
    assert run_python(folder, "auto", STARTS_DAEMONS).stdout == b"1" * 40
