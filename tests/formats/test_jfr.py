"""JFR files: fresh ones against `jfr print`, and chunks as other writers lay them out."""

import json
import re
import struct
import subprocess
from collections import Counter

import pytest

from support.answers import functions, info, refusal, stacks, totals, warnings
from support.harness import TESTS
from support.pprof_files import varint

HEADER_SIZE = 68
WEIGHTS = {"jdk.ExecutionSample": None, "shop.Order": None, "jdk.ObjectAllocationSample": "weight",
           "jdk.ObjectAllocationInNewTLAB": "tlabSize", "jdk.JavaMonitorEnter": "duration",
           "jdk.ThreadPark": "duration", "jdk.FileWrite": "duration"}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("jfr") / "events.jfr"
    subprocess.run(["javac", "-encoding", "UTF-8", "-d", path.parent,
                    TESTS / "formats" / "Events.java"], check=True)
    subprocess.run(["java", "-cp", path.parent, "Events", path], check=True)
    return path


@pytest.fixture(scope="module")
def printed(recording):
    text = subprocess.check_output(["jfr", "print", "--json", "--stack-depth", "999", "--events",
                                    ",".join(WEIGHTS), recording])
    return json.loads(text)["recording"]["events"]


def printed_stack(trace):
    if not trace:
        return ""
    names = [f"{each['method']['type']['name'].replace('/', '.')}.{each['method']['name']}"
             for each in trace["frames"]]
    return ";".join(reversed(names + ["[truncated]"] * trace["truncated"]))


def printed_weight(value):
    if isinstance(value, int):
        return value
    return round(float(re.fullmatch(r"PT([\d.]+)S", value)[1]) * 1e9)


@pytest.mark.parametrize("event", WEIGHTS)
def test_a_fresh_recording_agrees_with_jfr_print(recording, printed, event):
    counts, weights = Counter(), Counter()
    for values in (each["values"] for each in printed if each["type"] == event):
        stack = printed_stack(values["stackTrace"])
        counts[stack] += 1
        weights[stack] += printed_weight(values.get(WEIGHTS[event], 1))
    assert counts
    assert stacks(recording, "--type", event + ".count" * bool(WEIGHTS[event])) == counts
    # The JDK rounds the ticks at each end of a duration.
    slack = 2 * counts.total() if WEIGHTS[event] == "duration" else 0
    assert stacks(recording, "--type", event) == pytest.approx(dict(+weights), abs=slack)


def test_threads_classes_and_truncation(recording):
    summary = info(recording)
    assert recording.read_bytes().count(b"FLR\0") > 1
    assert summary["default_type"] == "jdk.ExecutionSample"
    assert "jdk.CPULoad" not in totals(recording)
    assert "long[]" in summary["labels"]["class"]
    assert summary["truncated"] >= 4
    assert totals(recording, "--thread", "作業-🧵")["shop.Order"] == (2, "count")


def text(value):
    return b"\3" + varint(len(value.encode())) + value.encode()


def sized(body):
    size = len(body) + 2
    return bytes([size & 0x7F | 0x80, size >> 7]) + body


def metadata(ids, classes):
    strings = {}

    def index(value):
        return varint(strings.setdefault(str(value), len(strings)))

    def element(tag, attributes, children=()):
        pairs = b"".join(index(key) + index(value) for key, value in attributes.items())
        counted = varint(len(children)) + b"".join(children)
        return index(tag) + varint(len(attributes)) + pairs + counted

    def member(name, kind):
        marks = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}.get(kind[0], {})
        return element("field", {"name": name, "class": ids[kind.lstrip("*[")]} | marks)

    described = [element("class", {"name": name, "id": ids[name]},
                         [member(*each) for each in members.items()])
                 for name, members in classes.items()]
    root = element("root", {}, [element("metadata", {}, described)])
    return sized(b"\0\0\0\0" + varint(len(strings)) + b"".join(map(text, strings)) + root)


def chunk(first_id=20, has_traces=True):
    """Two waits of 3 ticks, at 1,000 ticks a second, in a native stack as async-profiler has it."""
    string = "java.lang.String"
    classes = {"long": {}, string: {}, "Class": {"name": string}, "FrameType": {"text": string},
               "Method": {"descriptor": string, "name": string, "type": "Class"},
               "Frame": {"type": "FrameType", "method": "Method"}, "Trace": {"frames": "[Frame"},
               "jdk.ThreadPark": {"duration": "long", "extra": string, "stackTrace": "*Trace"}}
    ids = {name: first_id + position for position, name in enumerate(classes)}
    frames = [("Kernel", "()L;", "futex", ""), ("C++", "()L;", "os::park", "libjvm.so"),
              ("Native", "()L;", "wait", "libc.so.6"), ("Inlined", "()V", "get", "a/B"),
              ("C1 compiled", "()V", "run", "a/B")]
    trace = varint(len(frames)) + b"".join(text(part) for frame in frames for part in frame)
    pool = varint(ids["Trace"]) + (b"\1\7" + trace if has_traces else b"\0")
    events = 2 * sized(varint(ids["jdk.ThreadPark"]) + b"\3" + text("x") + b"\7")
    constants = sized(b"\1\0\0\0\0\1" + pool)
    body = events + constants + metadata(ids, classes)
    constants_at = HEADER_SIZE + len(events)
    return b"FLR\0" + struct.pack(">HH7qI", 2, 0, HEADER_SIZE + len(body), constants_at,
                                  constants_at + len(constants), 10**18, 10**9, 0, 1000, 1) + body


def test_layouts_come_from_the_metadata_and_durations_are_in_ticks():
    assert stacks(chunk(), "--annotate") == {
        "a.B.run_[j];a.B.get_[i];wait;os::park;futex_[k]": 6_000_000}
    assert {"libjvm.so", "libc.so.6"} < set(functions(chunk(), "--by", "module"))


def test_chunks_whose_type_ids_clash_or_whose_stacks_are_missing():
    joined = chunk() + chunk(has_traces=False) + chunk(first_id=21)
    assert totals(joined)["jdk.ThreadPark.count"] == (6, "count")
    assert functions(joined)["futex"] == (12_000_000, 12_000_000)


@pytest.mark.parametrize("second, events, cause", [
    (chunk()[:100], 2, "cut off"),
    (chunk()[:30], 2, "cut off in its header"),
    (chunk()[:HEADER_SIZE] + b"\0" + chunk()[HEADER_SIZE + 1:], 2, "impossible size"),
    (chunk()[:8] + bytes(24) + chunk()[32:], 4, "unfinished"),
], ids=["cut", "cut in header", "event of size 0", "offsets of 0"])
def test_good_chunks_are_kept_with_a_warning(second, events, cause):
    assert totals(chunk() + second)["jdk.ThreadPark.count"] == (events, "count")
    assert re.search(f"chunk 2 .*{cause}", warnings(chunk() + second))


def test_a_file_with_nothing_to_read_says_why():
    assert "cut off" in refusal(chunk()[:100])
    assert "no events with stacks" in refusal(chunk(has_traces=False))
    assert "version 9" in refusal(b"FLR\0\0\x09" + chunk()[6:])
