"""pprof files, with Go's own pprof as the judge."""

import gzip
import re
import subprocess

import pytest

from support.answers import ask, converted, functions, info, refusal, stacks, top, totals
from support.harness import shell
from support.pprof_files import Pprof, go_pprof, go_pprof_top

GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof"; "sort"; "strconv"; "time")
func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }
var words []string
func main() {
    runtime.MemProfileRate = 4096
    words = make([]string, 0, 1<<20) // Large enough to be sampled every time.
    cpu, _ := os.Create("cpu.pb.gz")
    pprof.StartCPUProfile(cpu)
    for start := time.Now(); time.Since(start) < 700*time.Millisecond; {
        words = append(words, strconv.Itoa(fib(18)*len(words)))
        sort.Strings(words)
    }
    pprof.StopCPUProfile()
    runtime.GC()
    heap, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(heap)
}
"""


@pytest.fixture
def shop():
    profile = Pprof(("sample", "count"), ("wall", "nanoseconds"))
    inlined = profile.location("leaf", "middle", "outer", file="shop.go", line=7)
    profile.sample(["main", inlined], 1, 4 * 10**15, route="/cart", bytes=64)
    profile.sample(["main", "walk", "walk", "walk"], 2, -30, route="/pay")
    return profile


def test_types_inlined_lines_and_signed_values(shop):
    assert totals(bytes(shop)) == {"sample": (3, "count"), "wall": (4 * 10**15 - 30, "nanoseconds")}
    assert stacks(bytes(shop), "--annotate") == {
        "main;outer;middle_[i];leaf_[i]": 4 * 10**15, "main;walk;walk;walk": -30}


def test_the_default_type_is_the_last_unless_one_is_named(shop):
    assert top(bytes(shop))["type"] == "wall"
    shop.set(14, "sample")
    assert top(bytes(shop))["type"] == "sample"


def test_gzip_is_optional_and_fields_come_in_any_order(shop):
    backwards = shop.string_table() + b"".join(shop.fields[:2] + shop.fields[:1:-1])
    for data in [backwards, gzip.compress(backwards), gzip.compress(gzip.compress(backwards))]:
        assert stacks(data) == stacks(bytes(shop))


def test_labels_survive_and_pprof_sees_them(shop, tmp_path):
    assert info(bytes(shop))["labels"] == {"bytes": ["64"], "route": ["/cart", "/pay"]}
    ask("convert", bytes(shop), "-o", tmp_path / "out.pb.gz")
    assert go_pprof_top(tmp_path / "out.pb.gz", "-sample_index=sample", "-tagfocus=route=/pay") == {
        "main": (0, 2), "walk": (2, 2)}
    assert stacks(tmp_path / "out.pb.gz", "--annotate") == stacks(bytes(shop), "--annotate")


def test_a_profile_with_no_samples(tmp_path):
    assert top(bytes(Pprof()))["functions"] == []
    ask("convert", bytes(Pprof()), "-o", tmp_path / "empty.pb.gz")
    assert "samples/count" in go_pprof(tmp_path / "empty.pb.gz", "-raw")


def test_mangled_names_are_demangled():
    profile = Pprof().sample(["_ZN4shop4Cart5totalEi", "_Runner"], 1)
    assert stacks(bytes(profile)) == {"shop::Cart::total(int);_Runner": 1}


def test_frames_that_the_file_asks_to_drop(tmp_path):
    profile = Pprof().sample(["main", "tc_new", "grow"], 2).sample(["main", "tc_keep", "f"], 1)
    profile.set(7, "tc_.*")
    profile.set(8, "tc_keep")
    (tmp_path / "in.pb").write_bytes(bytes(profile))
    assert stacks(bytes(profile)) == {"main": 2, "main;tc_keep;f": 1}
    assert functions(bytes(profile)) == go_pprof_top(tmp_path / "in.pb")


def test_unsymbolized_locations_are_named_from_a_debug_dir(tmp_path):
    (tmp_path / "symbols").mkdir()
    (tmp_path / "a.c").write_text("int hot(int n) { return n + 1; }\nint main() {}\n")
    shell("gcc -g -pie -fPIE -Wl,--build-id=0xabcdef0123456789 a.c -o symbols/app", tmp_path)
    offset = int(re.search(r"(\w+) T hot", shell("nm symbols/app", tmp_path))[1], 16)
    base = 0x5500_0000_0000
    profile = Pprof()
    mapping = profile.mapping("/gone/app", base + 0x1000, base + 0x2000, 0x1000, "abcdef0123456789")
    profile.sample([profile.location(mapping=mapping, address=base + offset + 1)], 5)
    assert stacks(bytes(profile)) == {f"app+{offset + 1:#x}": 5}
    assert info(bytes(profile))["modules_without_symbols"][0]["path"] == "/gone/app"
    assert stacks(bytes(profile), "--debug-dir", tmp_path / "symbols") == {"hot": 5}


@pytest.mark.parametrize("spoil, cause", [
    (lambda p: bytes(p)[:-3], "cut off"),
    (lambda p: bytes(p.sample([77], 1, 1)), "location 77 is missing"),
    (lambda p: bytes(p.sample(["f"], 1)), "1 values for 2 types"),
    (lambda p: bytes(p) + p.encode(14, 999), "string 999 is missing"),
    (lambda p: p.encode(6, b"x") + bytes(p), "first string is not empty"),
    (lambda p: bytes(p) + p.encode(5, p.message((1, 2000), (2, "main"))), "defined twice"),
])
def test_damage_is_named(shop, spoil, cause):
    assert cause in refusal(spoil(shop))


def test_top_equals_pprofs_on_fresh_go_profiles(tmp_path):
    (tmp_path / "main.go").write_text(GO_PROGRAM)
    subprocess.run(["go", "run", "main.go"], cwd=tmp_path, check=True)
    for name, kind, unit in [("cpu", "cpu", "ns"), ("heap", "alloc_space", "bytes")]:
        path, copy = tmp_path / f"{name}.pb.gz", tmp_path / "copy.pb.gz"
        copy.write_bytes(converted(path, "pprof"))
        options = [f"-sample_index={kind}", f"-unit={unit}"]
        expected = go_pprof_top(path, *options)
        assert "main.main" in expected
        assert functions(path, "--type", kind) == expected
        assert go_pprof_top(copy, *options) == expected
        assert go_pprof_top(copy, "-lines", *options) == go_pprof_top(path, "-lines", *options)


def test_a_label_may_be_a_fact_of_the_thread_or_have_its_key():
    profile = Pprof().sample("a", 1, pid="42", thread="t").sample("b", 2, pid=42)
    profile = bytes(profile.sample("c", 4, pid="7", thread_name="u"))
    assert stacks(profile, "--label", "pid=42") == {"a": 1, "b": 2}
    assert stacks(profile, "--label", "pid=42", "--label", "thread=t") == {"a": 1}
    assert stacks(profile, "--label", "thread_name=u") == {"c": 4}
