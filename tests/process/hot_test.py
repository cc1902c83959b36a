"""A hot scope counts every call, and its estimates hold against the same work without it."""

import re

import pytest
from harness import PERF_IS_REFUSED, SANITIZER, run

PROGRAM = "tests/process/scenarios"
MS = 1_000_000
plain_build = pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's own work would count")


def untimed(result, path):
    return sum(row.get("untimed", 0) for row in result.rows(path))


def net_cpu_ns(row):
    return row["counters"]["task-clock"]["total"] - row["own_ns"]["total"]


@plain_build
@pytest.mark.parametrize("period, long_calls", [(32, 1), (5000, 300)])
def test_the_total_and_the_percentiles_hold_whatever_the_rhythm(period, long_calls):
    result = run(PROGRAM, "hot_rhythm", period, long_calls)
    hot, parent = result.row("round/hot"), result.row("round")
    assert (hot["calls"], hot["bytes"]) == (10_000_000, 30_000_000)
    assert hot["untimed"] == parent["untimed_children"] > 1_000_000
    # The clock does not wait for a call's last instructions, so a plain scope reads a little short.
    truths = net_cpu_ns(result.row("plain")), result.facts["bare_ns"]
    assert 0.95 * min(truths) <= net_cpu_ns(hot) <= 1.05 * max(truths)
    assert net_cpu_ns(parent) == pytest.approx(result.facts["bare_ns"], rel=0.1)
    assert hot["wall_ns"]["total"] <= parent["wall_ns"]["total"]
    between = 5 * hot["wall_ns"]["p50"]
    assert sum(count for lower, count in hot["wall_ns"]["histogram"] if lower > between) == (
        pytest.approx(hot["calls"] * long_calls / period, rel=0.1))


@plain_build
def test_the_total_of_ordinary_work_is_that_of_the_same_work_without_a_scope():
    result = run(PROGRAM, "hot_rhythm_of_texts", 32, 1)
    assert result.row("round/hot")["untimed"] > 1_000_000
    assert net_cpu_ns(result.row("round/hot")) == pytest.approx(result.facts["bare_ns"], rel=0.1)


def test_a_short_program_and_a_slow_scope_are_exact():
    result = run(PROGRAM, "hot_and_plain", 9000, timing="budget", events="none")
    assert result.calls("slow") == 50
    assert not any("untimed" in row for row in result.all_rows)


@pytest.mark.parametrize("timing", [None, "all", " Budget "])
def test_only_the_times_are_estimated_and_only_where_that_was_asked_for(timing):
    result = run(PROGRAM, "hot_and_plain", 700_000, timing=timing)
    assert {path: result.calls(path) for path in result.paths} == {
        "plain": 700_000, "plain/hot": 700_000, "plain/dynamic": 100_000,
        "plain/dynamic/hot": 100_000, "slow": 50}
    assert (result.row("plain")["items"], result.row("plain/hot")["bytes"]) == (700_000, 2_100_000)
    assert result.counter("plain", "rows") == 1_400_000
    assert untimed(result, "plain/hot") > 0 == untimed(result, "slow")
    assert (untimed(result, "plain") > 0) == (timing == " Budget ")
    assert result.row("plain")["wall_ns"]["total"] >= sum(
        result.row(child)["wall_ns"]["total"] for child in ["plain/hot", "plain/dynamic"])


def test_without_a_budget_every_call_is_timed():
    assert untimed(run(PROGRAM, "hot_and_plain", 50_000, budget="off", events="none"),
                   "plain/hot") == 0


def test_the_report_marks_the_estimates():
    report = run(PROGRAM, "hot_and_plain", 300_000, sinks="text").stderr
    assert re.search(r"^plain +300k +[^~\n]+ ~\S+ \S+ +[^~\n]+$", report, re.M), report
    assert re.search(r"^  hot +300k +\*?(~\S+ \S+ +){2}[^~\n]+(~\S+ \S+ *){3}", report, re.M)
    assert re.search(r"^slow +50 [^~\n]+$", report, re.M)


def test_a_scope_that_turns_slow_is_noticed_and_its_missed_calls_are_made_up_for():
    result = run(PROGRAM, "hot_turns_slow")
    before, after = result.rows("outer/hot")
    assert before["untimed"] > 0 and after.get("untimed", 0) < 200
    assert net_cpu_ns(after) == pytest.approx(result.facts["slow_ns"], rel=0.2)
    assert after["wall_ns"]["p50"] > 100_000


@pytest.mark.parametrize("kind", ["sleep", "spin", "child"])
def test_an_outlier_is_never_multiplied_and_the_parent_always_shows_it(kind):
    result = run(PROGRAM, "hot_with_outliers", kind)
    outer, hot = result.row("outer")["wall_ns"], result.row("outer/hot")["wall_ns"]
    assert 100 * MS <= outer["total"] <= result.facts["wall_ns"] * 1.01
    assert hot["total"] <= outer["total"]
    long_calls = sum(count for lower, count in hot["histogram"] if lower > 9 * MS)
    assert long_calls * 9 * MS <= hot["total"]
    if kind == "child" or (kind == "sleep" and not PERF_IS_REFUSED):
        assert long_calls >= 10


def test_intervals_add_up_while_threads_run_spans_and_tasks_in_hot_scopes():
    calls = 200_000 if SANITIZER else 5_000_000
    result = run(PROGRAM, "hot_while_flushed", calls, interval="2ms")
    assert [result.calls(path) for path in ["outer", "outer/span", "outer/hot"]] == [
        2 * calls, 2 * calls // 1000, 2 * (calls + calls // 1000)]
    assert untimed(result, "outer/hot") > 0
    for row in result.all_rows:
        assert sum(count for _, count in row["wall_ns"]["histogram"]) == row["calls"]
        assert row.get("untimed", 0) <= row["calls"]
    assert not any(any(record["dropped"].values()) for record in result.records)


def test_a_longjmp_loses_only_the_call_that_it_leaves():
    result = run(PROGRAM, "hot_left_by_longjmp")
    assert result.paths == {"outer", "outer/hot"}
    assert (result.calls("outer/hot"), result.dropped("unbalanced")) == (199_980, 20)


def test_a_call_that_is_stuck_shows_its_age():
    stuck = run(PROGRAM, "hot_and_stuck").rows("hot")[1]
    assert stuck["open"] == 1 and 50 * MS <= stuck["oldest_open_ns"] < 60_000 * MS
