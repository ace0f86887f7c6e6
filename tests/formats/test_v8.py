"""V8's .cpuprofile files, and the traces of DevTools and Hermes."""

import json
import subprocess

import pytest

from support.answers import converted, functions, info, refusal, stacks, totals, warnings


def node(own_id, name, **more):
    call = {"functionName": name, "url": "file:///app/a.js", "lineNumber": 4}
    return {"id": own_id, "callFrame": call, **more}


def cpuprofile(**changes):
    return {"nodes": [node(1, "(root)", children=[2, 4]), node(2, "main", children=[3], hitCount=9),
                      node(3, "work", positionTicks=[{"line": 6, "ticks": 2},
                                                     {"line": 8, "ticks": 1}]),
                      node(4, "work")],
            "startTime": 5000, "endTime": 6400,
            "samples": [2, 3, 3, 3, 4], "timeDeltas": [1000, 100, -30, 130, 100]} | changes


def event(name, data, pid=1, tid=2, own_id="0x1"):
    return {"name": name, "ph": "P", "pid": pid, "tid": tid, "id": own_id, "args": {"data": data}}


def chunk(nodes, samples, **place):
    data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": [10] * len(samples)}
    return event("ProfileChunk", data, tid=99, **place)


def test_samples_are_trusted_over_hit_counts():
    assert stacks(cpuprofile()) == {"main": 1, "main;work": 3, "work": 1}
    assert functions(cpuprofile())["work"] == (4, 4)


def test_a_negative_delta_gives_no_negative_weight_and_no_drift():
    assert stacks(cpuprofile(), "--type", "time") == {
        "main": 70_000, "main;work": 230_000, "work": 100_000}
    assert stacks(cpuprofile(), "--from", "1300us") == {"work": 1}


def test_position_ticks_rank_lines():
    lines = functions(cpuprofile(), "--lines")
    assert (lines["file:///app/a.js:6"], lines["file:///app/a.js:8"]) == ((2, 2), (1, 1))
    assert functions(converted(cpuprofile(), "cpuprofile"), "--lines") == lines


def test_hit_counts_stand_in_for_missing_samples():
    profile = cpuprofile()
    del profile["samples"]
    assert stacks(profile) == {"main": 9}


def test_functions_with_no_url_are_the_engines():
    nodes = [node(2, "main", children=[3]), {"id": 3, "callFrame": {"functionName": "readdir"}}]
    profile = cpuprofile(nodes=nodes, samples=[3])
    assert stacks(profile, "--app") == {"main": 1}
    assert functions(profile, "--by", "module") == {"[built-in]": (1, 1), "a.js": (0, 1)}


def test_an_inspectors_reply():
    assert stacks({"id": 3, "result": {"profile": cpuprofile()}}) == stacks(cpuprofile())


def test_the_old_layout_and_functions_with_no_name():
    leaves = [{"id": line, "functionName": "", "url": "/x/a.js", "lineNumber": line, "children": []}
              for line in (2, 3)]
    profile = {"head": {"id": 1, "functionName": "(root)", "children": leaves},
               "samples": [2, 3, 2], "timestamps": [100, 110, 120, 130]}
    assert stacks(profile, "--type", "time") == {
        "(anonymous) (a.js:2)": 20_000, "(anonymous) (a.js:3)": 10_000}


def test_a_cycle_of_nodes_is_refused():
    nodes = [node(2, "a", children=[3]), node(3, "b", children=[2])]
    assert "its own ancestor" in refusal(cpuprofile(nodes=nodes))


@pytest.mark.parametrize("wrap", [list, lambda events: {"metadata": {}, "traceEvents": events}])
def test_chunks_join_by_process_and_id(wrap):
    trace = wrap([
        {"name": "thread_name", "ph": "M", "pid": 1, "tid": 2, "args": {"name": "Main"}},
        event("Profile", {"startTime": 0}),
        event("Profile", {"startTime": 0}, pid=5, tid=6),
        event("Profile", {"startTime": 0}, own_id="0x2"),
        chunk([node(1, "(root)"), node(2, "a", parent=1)], [2]),
        chunk([node(1, "(root)"), node(2, "other", parent=1)], [2], pid=5),
        {"name": "ProfileChunk", "pid": 1, "id": "0x1", "args": {}},
        event("CpuProfiler::StartProfiling", {"cpuProfile": {"samples": [2]}}),
        chunk([{"id": 3, "parent": 2, "callFrame": {"functionName": "b"}}], [3, 3, 77])])
    assert stacks(trace) == {"a": 1, "a;b": 2, "other": 1, "[unknown]": 1}
    assert functions(trace, "--by", "thread") == {"1 / Main (2)": (4, 4), "5 / 6": (1, 1)}
    assert "does not define the stack of 1 " in warnings(trace)


def test_a_trace_with_one_whole_profile_and_its_array_left_open():
    text = json.dumps([event("CpuProfile", {"cpuProfile": cpuprofile()})])[:-1] + ",\n"
    assert stacks(text) == stacks(cpuprofile())
    assert "not closed" in warnings(text)


def test_hermes_quotes_its_numbers():
    trace = {"traceEvents": [],
             "stackFrames": {"1": {"name": "[root]"}, "2": {"name": "f(/a.js:3:1)", "parent": 1}},
             "samples": [{"ts": str(time), "pid": 1, "tid": "2", "sf": 2} for time in (10, 30)]}
    assert stacks(trace, "--type", "time") == {"f": 40_000}


def test_a_trace_without_samples_says_how_to_record_them():
    assert "no CPU samples" in refusal([{"name": "Layout", "ph": "X", "pid": 1}])


def test_a_fresh_profile_from_node(tmp_path):
    (tmp_path / "a.js").write_text("function spin() { for (let i = 0; i < 1e8; i++); }\nspin();\n")
    subprocess.run(["node", "--cpu-prof", "--cpu-prof-name=p", "a.js"], cwd=tmp_path, check=True)
    raw = json.loads((tmp_path / "p").read_text())
    ids = {each["id"] for each in raw["nodes"] if each["callFrame"]["functionName"] == "spin"}
    assert functions(tmp_path / "p")["spin"][0] == sum(each in ids for each in raw["samples"]) > 0
    assert totals(tmp_path / "p")["samples"][0] == len(raw["samples"])
    assert info(tmp_path / "p")["format"] == "cpuprofile"
