"""Files of format version 1, which every later release must open whole. Never write them anew."""

from support.harness import TESTS, parse_collapsed, unspool, unspool_json

RECORDING = TESTS / "formats" / "version1" / "recording.spool"
# The second segment is of an agent that was killed.
STORE = TESTS / "formats" / "version1" / "store"
INLINED = ("inlined;_start;__libc_start_main;__libc_start_call_main;main;shop::checkout();"
           "shop::Cart::total();shop::Cart::price();shop::hot()")


def stacks(path):
    ran = unspool("convert", path, "--format", "collapsed", "-o", "-")
    assert ran.stderr == ""
    return parse_collapsed(ran.stdout)


def total(path, *query):
    return unspool_json("top", path, *query)["total"]


def test_a_recording():
    info = unspool_json("info", RECORDING)
    assert {each["name"]: each["total"] for each in info["types"]} == {
        "samples": 173, "cpu": 869346625, "wall": 5527283890, "read_bytes": 91208,
        "written_bytes": 0}
    assert (info["complete"], info["sampler"], info["host"]) == (173, "bpf", "example")
    assert info["started"] == "2026-12-25T20:52:08.590Z"
    assert stacks(RECORDING)[INLINED] == 723033057
    assert total(RECORDING, "--state", "wait", "--label", "env=test") == 2853612347
    assert "/opt/shop/inlined.cc:3" in unspool("top", RECORDING, "--lines").stdout


def test_a_store():
    assert total(STORE) == 1775510181
    assert total(STORE, "--label", "run=2") == 857142846
    assert total(STORE, "--from", "2026-12-25T20:52:16.4Z") == 857142846
    assert stacks(STORE)[INLINED] == 27
    assert any(";<module>;job;squeeze;" in stack for stack in stacks(STORE))


def test_a_range_outside_a_store_gives_its_span():
    for outside in [("--from", "10h"), ("--to", "2020-01-01T00:00:00Z")]:
        assert "it runs from 2026-12-25T20:52:11.505Z to 2026-12-25T20:52:" in unspool(
            "top", STORE, *outside).stderr
    assert unspool("top", STORE, "--from", "1s", "--process", "nobody").stderr == ""
