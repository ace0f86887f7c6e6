"""Round trips, merging, and what becomes of an output when something fails."""

import gzip
import random
import resource
import signal
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.answers import (ask, collapsed, converted, functions, info, refusal, stacks, top,
                             totals)
from support.harness import unspool
from support.pprof_files import Pprof

ODD_NAMES = ["main", "worker 1", "7", "#run", "// x", "[unknown]", '{"a"}', "f<T>(a, b) const",
             "\\n", "計算", "🧵", "tab\there", "\x1b[2J", "</script>&", "1.5: cycles:", "a: b"]


def random_stacks(seed):
    chance = random.Random(seed)
    names = chance.sample(ODD_NAMES, chance.randint(1, len(ODD_NAMES)))
    counts = Counter()
    for _ in range(chance.randint(1, 30)):
        counts[tuple(chance.choices(names, k=chance.randint(1, 8)))] += chance.randint(1, 50)
    return counts


@pytest.mark.parametrize("format_name", ["spool", "pprof", "collapsed", "speedscope", "cpuprofile"])
def test_random_stacks_survive_a_round_trip(format_name):
    for seed in range(25):
        profile, expected = Pprof(), {}
        for stack, count in random_stacks(seed).items():
            profile.sample(stack, count)
            for depth in range(1, len(stack) + 1):
                own, total = expected.get(stack[:depth], (0, 0))
                expected[stack[:depth]] = (own + count * (depth == len(stack)), total + count)
        assert tree_of(converted(bytes(profile), format_name)) == expected, seed


def tree_of(profile):
    path, nodes = (), {}
    for row in top(profile, "--tree")["functions"]:
        path = (*path[:row["depth"]], row["name"])
        nodes[path] = (row["self"], row["total"])
    return nodes


@pytest.mark.parametrize("format_name", ["spool", "pprof", "speedscope"])
def test_threads_survive(format_name):
    text = "app 1/2 1.0: cycles:\n\t1f f (/a)\n\nio 1/3 2.0: cycles:\n\t2f g (/a)\n\n"
    assert functions(converted(text, format_name), "--by", "thread") == {
        "app (1) / app (2)": (1, 1), "io (1) / io (3)": (1, 1)}


def test_time_survives_as_a_cpuprofile():
    profile = Pprof(("samples", "count"), ("cpu", "nanoseconds"))
    profile.sample(["a"], 3, 30_000_000).sample(["b"], 1, 5_000_000)
    written = converted(bytes(profile), "cpuprofile")
    assert stacks(written) == stacks(bytes(profile)) == {"a": 3, "b": 1}
    assert stacks(written, "--type", "time") == {"a": 30_000_000, "b": 5_000_000}


@pytest.mark.parametrize("ending, format_name", [
    ("spool", "spool"), ("pb.gz", "pprof"), ("pprof", "pprof"), ("folded", "collapsed"),
    ("collapsed", "collapsed"), ("speedscope.json", "speedscope"), ("cpuprofile", "cpuprofile")])
def test_the_ending_gives_the_format(ending, format_name, tmp_path):
    ask("convert", "a;b 1\n", "-o", tmp_path / f"out.{ending}")
    assert info(tmp_path / f"out.{ending}")["format"] == format_name


def test_an_unknown_ending_lists_the_known(tmp_path):
    assert ".pb.gz" in refusal("a;b 1\n", "-o", tmp_path / "out.txt", command="convert")
    assert not list(tmp_path.iterdir())


def test_inputs_of_different_formats_and_units_merge(tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    first.write_bytes(bytes(Pprof(("samples", "count"), ("t", "seconds")).sample("ab", 1, 2)))
    second.write_bytes(bytes(Pprof(("t", "milliseconds")).sample("ab", 5)))
    third.write_text("a;b 10\na;c 20\n")
    merged = converted(first, "spool", second, third)
    assert totals(merged) == {"samples": (31, "count"), "t": (2005, "milliseconds")}
    assert stacks(merged, "--type", "samples") == {"a;b": 11, "a;c": 20}
    assert "no sample type in common" in refusal(second, third, "-o", "-", command="convert")


def test_a_failure_leaves_the_old_output(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    output = tmp_path / "out.cpuprofile"
    output.write_text("precious")
    assert "negative" in refusal("a;b -1\n", "-o", output, command="convert")
    assert "empty" in refusal("", "-o", output, command="convert")
    ran = ask("convert", "a;b 5000\n", "-o", output, status=2, preexec_fn=limit_file_size)
    assert b"File too large" in ran.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_an_output_may_be_its_own_input_or_a_link(tmp_path):
    real, link = tmp_path / "real.folded", tmp_path / "link.folded"
    real.write_text("a;b 1\nc 2\n")
    real.chmod(0o600)
    link.symlink_to(real.name)
    unspool("convert", real, "--focus", "b", "-o", link)
    assert link.is_symlink() and real.read_text() == "a;b 1\n"
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_full_device_is_an_error():
    assert "No space" in refusal("a;b 1\n", "-o", "/dev/full", "--format", "svg", command="convert")


def test_what_a_query_left_out_is_not_in_the_file():
    for format_name in ["speedscope", "cpuprofile", "svg"]:
        assert b"secret" not in converted("a;secret 1\nb 1\n", format_name, "--hide", "secret")
    assert b"secret" not in gzip.decompress(converted("a;secret 1\nb 1\n", "pprof", "--focus", "b"))


def svg_boxes(svg):
    groups = ElementTree.fromstring(svg).findall("{*}g")
    return {group[0].text.rpartition(" (")[0]: group[1].attrib for group in groups}


def test_a_flame_graphs_boxes_are_in_proportion():
    boxes = svg_boxes(converted("main;a 25\nmain;b 50\nmain 25\n", "svg"))
    whole = float(boxes["main"]["width"])
    assert float(boxes["a"]["width"]) == pytest.approx(whole / 4, abs=1)
    assert float(boxes["b"]["x"]) == pytest.approx(float(boxes["a"]["x"]) + whole / 4, abs=1)
    assert float(boxes["a"]["y"]) == float(boxes["b"]["y"]) < float(boxes["main"]["y"])


def test_names_stay_text_in_a_flame_graph():
    text = collapsed({"<script>x</script>&amp": 1, "a\x01]]>": 1}).encode()
    boxes = svg_boxes(converted(text + b"b\xff\xef\xbf\xbf 1\n", "svg"))
    assert {"all", "<script>x</script>&amp", "a\\x01]]>"} < set(boxes)
