"""`top`, `info`, and the options that choose samples and frames."""

import random

import pytest

from support.answers import (ask, collapsed, converted, costs, functions, info, refusal, stacks,
                             top)
from support.pprof_files import Pprof, go_pprof_top

CALLS = "main;parse;parse;read 5\nmain;parse 2\nmain;draw;read 3\nmain 1\n"
TIMED = "".join(f"{task} {time}.0: cycles:\n\t1f {name} (/a)\n\n" for task, time, name in [
    ("web 1/1", 10, "a"), ("web 1/2", 11, "b"), ("db 7/7", 12, "c"), ("db 7/7", 13, "d")])


def names(profile, *options):
    return [row["name"] for row in top(profile, *options)["functions"]]


def test_recursion_counts_once():
    assert top(CALLS) == {"type": "samples", "unit": "count", "total": 11, "functions": [
        {"name": "read", "self": 8, "total": 8}, {"name": "parse", "self": 2, "total": 7},
        {"name": "main", "self": 1, "total": 11}, {"name": "draw", "self": 0, "total": 3}]}


@pytest.mark.parametrize("seed", range(3))
def test_random_queries_agree_with_go_pprof(seed, tmp_path):
    chance = random.Random(seed)
    text = collapsed({";".join(["main"] + chance.choices("pqrstuv", k=chance.randint(0, 9))):
                      chance.randint(1, 999) for _ in range(60)})
    path = tmp_path / "a.pb.gz"
    path.write_bytes(converted(text, "pprof"))
    assert functions(text) == go_pprof_top(path)
    assert functions(text, "--focus", "p|q", "--hide", "q|r") == go_pprof_top(
        path, "-focus=p|q", "-hide=q|r")


def test_order_and_number_of_rows():
    assert names(CALLS, "--sort", "total") == ["main", "read", "parse", "draw"]
    assert names(CALLS, "--sort", "name", "-n", 2) == ["draw", "main"]


def test_the_order_of_a_tree():
    assert names(CALLS, "--tree", "--sort", "name") == [
        "main", "draw", "read", "parse", "parse", "read"]
    assert names(CALLS, "--tree", "--sort", "total")[1] == "parse"
    assert "--sort total or --sort name" in refusal(CALLS, "--tree", "--sort", "self")


def test_the_table():
    assert ask("top", CALLS, "-n", 2).stdout.decode().splitlines() == [
        "standard input: samples 11",
        "",
        "self  self%  total  total%  function",
        "   8  72.7%      8   72.7%  read",
        "   2  18.2%      7   63.6%  parse",
        "… and 2 more; -n 0 shows all"]


def test_the_tree():
    lines = ask("top", CALLS, "--tree").stdout.decode().splitlines()[3:]
    assert [line[28:] for line in lines] == [
        "main", "├ parse", "│ └ parse", "│   └ read", "└ draw", "  └ read"]
    assert names(CALLS, "--tree", "-n", 2) == ["main", "parse"]
    assert names(TIMED, "--tree") == ["db", "c", "d", "web", "a", "b"]


def test_callers_and_callees():
    answer = top(CALLS, "--callers", "parse")
    assert costs(answer["callers"]) == {"main": (2, 7), "parse": (0, 5)}
    assert costs(answer["callees"]) == {"read": (5, 5), "parse": (0, 5)}
    assert b"callees: none" in ask("top", CALLS, "--callers", "read").stdout


def test_the_function_for_callers_may_be_abbreviated():
    text = "a::Cart::add(int);x 1\na::Cart::add_all(int);y 1\n"
    assert names(text, "--callers", "Cart::add") == ["a::Cart::add(int)"]
    assert names(text, "--callers", "_all") == ["a::Cart::add_all(int)"]
    assert "any of 2 functions" in refusal(text, "--callers", "Cart")
    assert "no sampled function" in refusal(text, "--callers", "absent")


def test_lines():
    profile = Pprof()
    first, second = (profile.location("f", file="src/a.c", line=line) for line in (3, 9))
    profile.sample([first, first, second], 4).sample([first], 1)
    assert functions(bytes(profile), "--lines") == {"src/a.c:9": (4, 4), "src/a.c:3": (1, 5)}
    assert b"src/a.c:9  f\n" in ask("top", bytes(profile), "--lines").stdout
    assert b"no line numbers" in ask("top", CALLS, "--lines").stdout


def test_negative_values_rank_by_size():
    assert names("a;b -9\na;c 2\n") == ["b", "c", "a"]
    assert b"-81.8%" in ask("top", "a;b -9\na;c 2\n").stdout


def test_hide_joins_what_was_above_and_below():
    assert stacks(CALLS, "--hide", "parse|draw") == {"main;read": 8, "main": 3}
    assert top(CALLS, "--hide", ".")["total"] == 11


def test_focus_keeps_whole_stacks_and_says_what_share_they_are():
    assert stacks(CALLS, "--focus", "draw") == {"main;draw;read": 3}
    assert b"selected from 11 (27.3%)" in ask("top", CALLS, "--focus", "draw").stdout
    assert b"No sample matches" in ask("top", CALLS, "--focus", "absent").stdout
    assert stacks("f(int) 1\nfint2;g 1\n", "--focus", r"\Qf(int)") == {"f(int)": 1}


@pytest.mark.parametrize("options, expected", [
    ("--process web", "ab"), ("--process 7", "cd"), ("--thread 2 --thread db", "bcd"),
    ("--process web --thread 2", "b"), ("--label tid=2", "b"), ("--from 1s --to 3s", "bc"),
    ("--from 2500ms", "d"),
])
def test_choosing_by_thread_and_time_on_every_command(options, expected):
    options = options.split()
    assert names(TIMED, *options) == list(expected)
    assert info(TIMED, *options)["samples"] == len(stacks(TIMED, *options)) == len(expected)


def test_labels_and_states():
    profile = Pprof().sample("a", 1, route="x", state="lock").sample("b", 1, route="y", size=8)
    data = bytes(profile.sample("c", 1, route="y", state="net"))
    assert names(data, "--label", "route=x", "--label", "route=y") == ["a", "b", "c"]
    assert names(data, "--label", "route=y", "--label", "size=8") == ["b"]
    assert names(data, "--state", "lock,disk") == ["a"]


@pytest.mark.parametrize("options, cause", [
    ("--type cpu", "this profile has samples"), ("--focus (", "no regular expression"),
    ("--from 5s", "no sample times"), ("--from soon", "not a time"),
    ("--thread a", "no processes or threads"), ("--state lock", "no thread states"),
    ("--state asleep", "running, runnable"), ("--label a", "KEY=VALUE"),
    ("--tree --lines", "choose one"), ("-n -1", "number of rows"), ("--by colour", "module"),
])
def test_questions_that_cannot_be_answered(options, cause):
    assert cause in refusal(CALLS, *options.split())


def test_info():
    text = TIMED + "db 7/7 14.0: cycles:\n\t1f e (/a)\n\t0 [truncated] (/a)\n"
    summary = info(text)
    assert summary["types"] == [{"name": "cycles", "unit": "count", "total": 5}]
    assert [summary[key] for key in ("sampler", "samples", "complete", "lost")] == ["", 5, 4, 0]
    lines = ask("info", text).stdout.decode().splitlines()
    assert {"duration   4.00 s", "processes  db 60.0%, web 40.0%", "threads    3"} < set(lines)
