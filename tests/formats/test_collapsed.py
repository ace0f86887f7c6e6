"""Collapsed stacks, which have no definition and no escapes."""

import pytest

from support.answers import converted, functions, refusal, stacks, totals, warnings
from support.pprof_files import Pprof


def test_counts_are_taken_from_the_right_and_repeats_add_up():
    text = "z;f(int, char) const 2\nmain;x: [y] 3 4\nz;f(int, char) const 5"
    assert stacks(text) == {"main;x: [y] 3": 4, "z;f(int, char) const": 7}


def test_a_comment_that_ends_in_a_number_is_no_sample():
    text = "# interval: 100\nmain;f 2\n// took 9\n#run;step 5\n"
    assert functions(text) == {"main": (0, 2), "f": (2, 2), "#run": (0, 5), "step": (5, 5)}
    assert warnings(text) == ""


def test_lines_without_a_count_are_reported_by_number():
    text = "main;f 2\nmain;g\n\nmain;h 1,000\nmain;i 3\n"
    assert stacks(text) == {"main;f": 2, "main;i": 3}
    assert "skipped lines 2, 4 " in warnings(text)


def test_suffixes_become_kinds_and_come_back_with_annotate():
    text = "java;run_[j];get_[i];plain;read_[k] 2\njava;run_[0] 1\njava;run_[1] 4\n"
    assert stacks(text) == {"java;run;get;plain;read": 2, "java;run": 5}
    assert stacks(text, "--annotate") == {
        "java;run_[j];get_[i];plain;read_[k]": 2, "java;run": 1, "java;run_[j]": 4}


def test_two_counts_on_every_line_are_a_pair():
    text = "main;f 10 20\nmain;g 5 0\n"
    assert totals(text) == {"before": (15, "count"), "after": (20, "count")}
    assert converted(text, "collapsed").decode() == text
    assert stacks(text, "--type", "before") == {"main;f": 10, "main;g": 5}


@pytest.mark.parametrize("odd", ["main;cut 27", "Total 846", "main;cu"])
def test_a_pair_with_an_odd_line_is_still_a_pair(odd):
    text = f"m;a 1 2\nm;b 3 4\n{odd}\nm;c 5 6\nm;d 7 8\n"
    assert stacks(text, "--type", "before") == {"m;a": 1, "m;b": 3, "m;c": 5, "m;d": 7}
    assert stacks(text, "--type", "after") == {"m;a": 2, "m;b": 4, "m;c": 6, "m;d": 8}
    assert "skipped line 3 (not a stack followed by two counts)" in warnings(text)


def test_what_may_or_may_not_be_a_pair_gets_a_warning():
    assert "line 2 repeats a stack" in warnings("main;worker 1 5\nmain;worker 2 7\n")
    assert "only 2 of 3 lines" in warnings("m;a 1 2\nm;b 3 4\nm;c 5\n")
    assert warnings("m;a 1 2\nm;b 3 4\n") == ""
    assert totals("main;worker 1; 5\nmain;worker 2; 7\n") == {"samples": (12, "count")}


def test_names_that_mostly_end_in_numbers_are_read_back():
    profile = Pprof().sample(["main"], 1)
    for number in range(9):
        profile.sample(["main", f"worker {number}"], 2)
    written = converted(bytes(profile), "collapsed")
    assert (functions(written), warnings(written)) == (functions(bytes(profile)), "")


def test_names_that_all_end_in_numbers_are_not_written_as_a_pair():
    profile = Pprof().sample(["main", "worker 1"], 3).sample(["main", "worker 2"], 4)
    assert functions(converted(bytes(profile), "collapsed")) == functions(bytes(profile))


def test_a_rust_array_type_is_one_frame():
    assert list(functions("main;f<[u8; 4]> 3\n")) == ["f<[u8; 4]>", "main"]


def test_a_separator_in_a_name_adds_no_frame_or_line():
    profile = Pprof().sample(["main", "a;b", "c\nd 7"], 3).sample(["x"], 1)
    assert stacks(bytes(profile)) == {"main;a:b;c d 7": 3, "x": 1}


def test_a_count_with_no_stack_still_counts():
    assert totals("main;f 2\n 3\n") == {"samples": (5, "count")}


@pytest.mark.parametrize("first, second, total", [
    ("9007199254740993", "2", (9007199254740995, "count")),
    ("-5", "+2", (-3, "count")),
    ("1e3", "2.0", (1002, "count")),
    ("0.25", "1.5", (1750, "thousandths")),
])
def test_counts_are_exact(first, second, total):
    assert totals(f"a;b {first}\na;c {second}\n") == {"samples": total}


def test_counts_that_overflow_are_refused():
    assert "add up to more than" in refusal(f"a;b {2**62}\na;c {2**62}\n")


def test_a_title_that_ends_in_a_number():
    assert stacks("CPU profile, March 2024\n\nmain;f 2\n") == {"main;f": 2}
    assert "if it is a title" in warnings("CPU profile, March 2024\nmain;f 2\n")


@pytest.mark.parametrize("root", ["[unknown]", "{main}", "dd", "cafe", "job 1.5: run:"])
def test_a_first_frame_that_looks_like_another_format(root):
    assert stacks(f"{root} 2\n{root};g 1\n") == {root: 2, f"{root};g": 1}
