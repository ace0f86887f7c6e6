"""The agent's --push, against a stand-in on loopback, or a real server if its URL is given."""

import base64
import os
import socket
import time

import pytest

from support.harness import UNSPOOL, shell, unspool, unspool_json
from support.profile_server import ProfileServer
from support.recording import program, require, running, wait_until

ENVIRONMENT = os.environ | {"no_proxy": "127.0.0.1"}
each_kind = pytest.mark.parametrize("kind", ["pyroscope", "parca"])


@pytest.fixture
def command(folder):
    """Gives an agent's arguments, for a busy target."""
    require("perf")
    with running([program("burner"), 600000]) as target:
        yield lambda url, kind, *more: [
            "agent", "--store", folder / "store", "--sampler", "perf", "-F", 499, "-p", target.pid,
            "--push", url, "--push-to", kind, *more
        ]


def run(arguments, **environment):
    return unspool(*arguments, "-d", "0.5s", env=ENVIRONMENT | environment).stderr


def stored(folder, type="cpu"):
    return unspool_json("top", folder / "store", "--type", type)["total"]


@each_kind
def test_everything_is_pushed_with_valid_labels_and_no_secrets(folder, command, kind):
    with ProfileServer(kind) as server:
        run(command(server.url + "/", kind, "--wall", "--tag", "k8s.io/zone=süd", "--tag", "1st=x",
                    "--push-tenant", "team-a"), UNSPOOL_PUSH_TOKEN="s3cret")
    assert server.total("process_cpu") == stored(folder) > 0
    assert server.total("wall") == stored(folder, "wall")
    profile = next(each for each in server.profiles if each["types"] == ["cpu"])
    assert "hot" in profile["strings"]
    assert profile["labels"].items() >= {
        "service_name": "burner",
        "technology": "native",
        "tag_1st": "x",
        "k8s_io_zone": "süd",
        "host": socket.gethostname()
    }.items()
    assert "600000" not in str([(each["labels"], each["strings"]) for each in server.profiles])
    for _, headers in server.requests:
        assert (headers["Authorization"], headers["X-Scope-OrgID"]) == ("Bearer s3cret", "team-a")


def test_tls_is_verified_and_a_restart_catches_up(folder, command):
    shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key -out ca.pem && cat key ca.pem >both",
        folder)
    (folder / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with ProfileServer("parca", folder / "both") as server:
        complaint = run(command(server.url, "parca"))
        assert "certificate" in complaint and "not pushed yet" in complaint and not server.requests
        run(command(server.url, "parca", "--push-ca", folder / "ca.pem", "--push-commands",
                    "--push-token-file", folder / "token", "--push-user", "me"))
    assert server.total("process_cpu") == stored(folder)
    assert server.profiles[-1]["labels"]["command"].endswith("burner 600000")
    assert server.requests[0][1]["Authorization"] == "Basic " + base64.b64encode(
        b"me:s3cret").decode()


def test_a_running_agent_backs_off_and_samples_on(folder, command):
    with ProfileServer("pyroscope") as server:
        server.failures = [(503, {}), (429, {"Retry-After": "3"})]
        with running([UNSPOOL, *command(server.url, "pyroscope")], env=ENVIRONMENT) as agent:
            wait_until(lambda: server.profiles)
            agent.terminate()
            assert agent.wait(60) == 0
            assert "HTTP 503" in (said := agent.stderr.read()) and "pushing again" in said
    first, second, third = (when for when, _ in server.requests[:3])
    assert second - first >= 0.5 and third - second >= 3
    assert server.total("process_cpu") == stored(folder)
    assert unspool_json("info", folder / "store")["lost"] == 0


def test_a_refused_profile_is_reported_and_skipped(folder, command):
    with ProfileServer("pyroscope") as server:
        server.failures = [(400, {})]
        assert "refused a profile" in run(command(server.url, "pyroscope"))
    assert len(server.requests) == 1


def test_a_server_that_never_answers_holds_nothing_up(folder, command):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "not pushed yet" in run(command(f"http://127.0.0.1:{mute.getsockname()[1]}",
                                               "parca"))
    assert stored(folder) > 0


def test_what_is_too_old_for_pyroscope_is_left_out(folder, command):
    with ProfileServer("pyroscope") as server:
        run(command(server.url, "pyroscope"))
        two_hours_ago = time.time_ns() - 7200 * 10**9
        (folder / "store" / f"segment-{two_hours_ago // 10**6}.summary").write_text("x")
        (folder / "store" / "pushed-until").write_text(str(two_hours_ago))
        assert "an hour old" in run(command(server.url, "pyroscope"))


@pytest.mark.parametrize("arguments, message", [
    (["--push", "http://127.0.0.1:1"], "go together"),
    (["--push", "localhost:4040", "--push-to", "parca"], "server's URL"),
    (["--push", "http://127.0.0.1:1", "--push-to", "parca", "--push-tenant", "a\r\nb: c"], "ASCII"),
    (["--push", "http://127.0.0.1:1", "--push-to", "parca", "--push-token-file", "none"], "none"),
])
def test_mistakes_are_refused_at_once(folder, arguments, message):
    ran = unspool("agent", "--store", "store", "-p", os.getpid(), *arguments, status=2, cwd=folder)
    assert message in ran.stderr and not (folder / "store").exists()


@each_kind
def test_a_real_server_takes_it(folder, command, kind):
    if not (url := os.environ.get(f"UNSPOOL_{kind.upper()}_URL")):
        pytest.skip(f"UNSPOOL_{kind.upper()}_URL is not set")
    assert "push" not in run(command(url, kind, "--wall")).replace(str(folder), "")
    assert stored(folder) > 0
