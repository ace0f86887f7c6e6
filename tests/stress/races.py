"""For a binary built with ThreadSanitizer: every thread of the pipeline, under each sampler."""

import subprocess

import pytest

from support.harness import TESTS
from support.profile_server import ProfileServer
from support.recording import (each_sampler, identity_for, program, public_unspool, record,
                               running)


@pytest.fixture(autouse=True)
def suppressions(folder, monkeypatch):
    """Abseil is not instrumented, so the guard of its static table of messages goes unseen."""
    (folder / "suppressions").write_text("race:absl::*::base_internal::StrError\n")
    monkeypatch.setenv("TSAN_OPTIONS", f"suppressions={folder}/suppressions")


@each_sampler
@pytest.mark.parametrize("mode", [[], ["--wall"], ["--heap"]])
def test_recording(folder, sampler, mode):
    (folder / "mixed.py").write_text((TESTS / "programs" / "mixed.py").read_text())
    script = f"{program('waiter')} work & /usr/bin/python3 mixed.py; wait"
    recorded = record(folder, sampler, *mode, "-o", "out.html", "sh", "-c", script)
    assert "ThreadSanitizer" not in recorded.stderr and recorded.stacks


@each_sampler
def test_the_agent(folder, sampler):
    identity = identity_for(sampler, folder)
    with ProfileServer("parca") as server, running([program("burner"), 60000],
                                                   **identity) as target:
        options = f"agent --store store --sampler {sampler} --wall --keep 8s -d 3s -p {target.pid}"
        ran = subprocess.run(
            [public_unspool(), *options.split(), "--push", server.url, "--push-to", "parca"],
            cwd=folder, capture_output=True, text=True, **identity)
    assert ran.returncode == 0 and "ThreadSanitizer" not in ran.stderr, ran.stderr
    assert server.profiles
