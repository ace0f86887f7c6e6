"""speedscope's own format, sampled and evented."""

import pytest

from support.answers import functions, refusal, stacks, totals


def document(*profiles):
    return {"profiles": profiles, "shared": {"frames": [{"name": name} for name in "abc"]}}


def sampled(weights, unit="none", name="one"):
    return {"type": "sampled", "name": name, "unit": unit, "samples": [[0, 1], [0, 2]],
            "weights": weights}


def evented(*events, end=9):
    return {"type": "evented", "unit": "milliseconds", "startValue": 0, "endValue": end,
            "events": [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]}


def test_profiles_share_frames_and_become_threads():
    both = document(sampled([1, 2]), sampled([10, 20], name="two"))
    assert stacks(both) == {"a;b": 11, "a;c": 22}
    assert functions(both, "--by", "thread") == {"one": (3, 3), "two": (30, 30)}


def test_events_at_one_time_keep_their_order():
    profile = evented(("O", 0, 0), ("O", 1, 0), ("C", 1, 2), ("O", 2, 2), ("C", 2, 5), ("C", 0, 6),
                      ("O", 1, 8))
    assert stacks(document(profile)) == {"a": 1, "a;b": 2, "a;c": 3, "b": 1}


def test_fractional_and_quoted_times():
    profile = evented(("O", "0", "0.25"), ("C", "0", "1.5"))
    assert totals(document(profile)) == {"weight": (1_250_000, "nanoseconds")}
    assert totals(document(sampled([0.01, "0.02"], "seconds"))) == {
        "weight": (30_000_000, "nanoseconds")}


def test_profiles_in_different_units():
    mixed = document(sampled([1, 1], "seconds"), sampled([5, 5], "milliseconds"),
                     sampled([8, 8], "bytes"))
    assert totals(mixed) == {"weight": (2010, "milliseconds"), "weight.bytes": (16, "bytes")}


@pytest.mark.parametrize("profile, cause", [
    (sampled([1]), "2 samples have 1 weights"),
    (sampled([1, "many"]), "weight 1 is not a number"),
    (evented(("O", 7, 0)), "frame 7 is missing"),
    (evented(("O", 0, 0), ("C", 1, 1)), "closes the innermost"),
])
def test_damage_is_named(profile, cause):
    assert cause in refusal(document(profile))


@pytest.mark.parametrize("name, shown", [
    ("cut \ud83d", "cut \ufffd"), ("\ude00 cut", "\ufffd cut"),
    ("\ud83d\U0001f600", "\ufffd\U0001f600"), ("\\ud83d", "\\ud83d"),
])
def test_half_a_surrogate_pair_spoils_only_itself(name, shown):
    profile = document(sampled([1, 2]))
    profile["shared"]["frames"][1]["name"] = name
    assert functions(profile) == {"a": (0, 3), shown: (1, 1), "c": (2, 2)}
