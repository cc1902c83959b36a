"""The numbers are right: software counters, the tree, the budget and the intervals."""

import errno
import math
import time

import pytest
from harness import PERF_IS_REFUSED, SANITIZER, needs_perf, run

PROGRAM = "tests/process/scenarios"
MS = 1_000_000
# A sanitizer's own memory takes page faults too.
FAULT_SLACK = 400 if SANITIZER else 0
measures_memory = pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's memory would count")
one_busy_thread = pytest.mark.skipif(SANITIZER == "tsan", reason="slow, and it has no race to find")


def check_known_work(result):
    assert 500 <= result.counter("outer/touch", "page-faults") <= 500 + FAULT_SLACK
    assert 30 <= result.counter("outer", "page-faults", "self") <= 33 + FAULT_SLACK
    assert result.counter("outer/sleep", "context-switches") >= 20
    assert result.row("outer/sleep")["wall_ns"]["total"] >= 100 * MS
    assert result.counter("outer/sleep", "task-clock") < 10 * MS
    assert 29 * MS <= result.counter("outer/burn", "task-clock") <= 36 * MS


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_faults_switches_and_cpu_time_match_known_work(ordinary_user):
    result = run(PROGRAM, "known_work", ordinary_user=ordinary_user)
    check_known_work(result)
    clock = result.events["task-clock"]
    if PERF_IS_REFUSED:
        assert clock["via"] == "syscall" and "a wait of under about" in clock["reason"]
    else:
        assert clock == {"status": "ok", "via": "gate"}
    assert result.stderr == ""


def test_self_is_total_less_children():
    result = run(PROGRAM, "known_work")
    children = ["outer/touch", "outer/sleep", "outer/burn"]
    wall = result.row("outer")["wall_ns"]
    assert wall["self"] == wall["total"] - sum(result.row(c)["wall_ns"]["total"] for c in children)
    for event in ["task-clock", "context-switches", "page-faults"]:
        inner = sum(result.counter(child, event) for child in children)
        assert result.counter("outer", event, "self") == result.counter("outer", event) - inner


@pytest.mark.parametrize("error, remedy", [
    (errno.EACCES, "perf_event_paranoid"), (errno.EPERM, "seccomp"), (errno.ENOSYS, "seccomp"),
    (errno.ENOENT, "")])
def test_with_perf_event_open_refused_the_rest_is_still_counted(error, remedy):
    result = run(PROGRAM, "known_work_without_perf", error)
    check_known_work(result)
    assert result.calls("thread") == 500
    assert result.events["task-clock"]["via"] == "syscall"
    cycles = result.events["cycles"]
    assert cycles["status"] == "unavailable" and cycles["remedy"] and remedy in cycles["remedy"]
    assert "cycles" not in result.row("outer")["counters"]


def test_a_refusal_is_said_once_in_the_report():
    result = run(PROGRAM, "known_work_without_perf", errno.EPERM, sinks=None)
    assert " ".join(result.stderr.split()).count("--cap-add PERFMON") == 1


def test_events_none_never_opens_an_event():
    result = run(PROGRAM, "never_opening", events="none")
    assert result.events == {} and result.row("outer")["counters"] == {}
    assert result.row("outer")["wall_ns"]["total"] > 100 * MS
    assert result.facts["new_descriptors"] == 1, "only the log"


@pytest.mark.parametrize("word", ["off", "0", " FALSE ", "no"])
def test_the_kill_switch_leaves_no_thread_file_or_event(word):
    result = run(PROGRAM, "never_opening", PERFSCOPE=word, interval="1ms")
    assert (result.records, result.stderr) == ([], "")
    assert result.facts == {"new_descriptors": 0, "threads": 1}


def test_with_no_set_up_a_report_appears_on_stderr():
    result = run(PROGRAM, "known_work", sinks=None)
    assert result.stdout == "" and "\n  touch " in result.stderr


def test_every_form_of_scope():
    result = run(PROGRAM, "api")
    assert {path: result.calls(path) for path in result.paths} == {
        "request": 5, "request/named_by_its_function": 3, "request/table-0": 2,
        "request/table-1": 1, "load": 1, "": 1}
    assert result.row("request")["bytes"] == 302
    assert result.row("request/table-0")["items"] == 16
    record, = result.records
    assert record["dropped"] == {"paths": 0, "unbalanced": 0}
    assert (record["program"], record["final"], record["seq"]) == ("scenarios", True, 0)
    assert len(record["build_id"]) >= 16 and record["overhead_ns"] > 0
    assert abs(record["start_unix_ns"] - time.time_ns()) < 100_000 * MS


def test_count_gives_one_calls_own_counters():
    facts = run(PROGRAM, "count", budget="0%").facts
    assert 64 <= facts["faults"] <= 64 + FAULT_SLACK
    assert facts["switches"] >= 3 and facts["wall_ns"] >= 35 * MS
    assert 4.9 * MS <= facts["task_clock_ns"] <= 9 * MS
    assert facts["has_unasked"] == 0


def test_count_has_only_time_when_the_library_is_off():
    facts = run(PROGRAM, "count", PERFSCOPE="off").facts
    assert set(facts) == {"wall_ns", "has_unasked"} and facts["wall_ns"] >= 35 * MS


@measures_memory
def test_the_memory_of_new_paths_is_billed_to_no_scope():
    result = run(PROGRAM, "many_new_paths", budget="off")
    assert len(result.paths) == 2001
    assert result.counter("outer", "page-faults") <= 3


@measures_memory
@pytest.mark.parametrize("period, calls", [(1, 200_000), (2, 400_000), (16, 3_200_000),
                                           (100, 10_000_000)])
def test_estimates_are_unbiased_whichever_calls_do_the_faulting(period, calls):
    result = run(PROGRAM, "periodic_faults", period, calls, budget="5%")
    hot = result.row("outer/hot")["counters"]["page-faults"]
    assert 1000 < hot["measured"] < 0.9 * calls
    assert hot["coverage"] == pytest.approx(hot["measured"] / calls, rel=1e-3)
    # Six standard deviations for a sample of that size, with room for uneven weights.
    error = 6 * 1.5 / math.sqrt(hot["measured"] / period)
    assert hot["total"] == pytest.approx(calls / period, rel=error)
    assert result.counter("outer", "page-faults", "self") == (
        result.counter("outer", "page-faults") - hot["total"])
    assert result.row("outer/hot")["counters"]["task-clock"]["measured"] == calls


@one_busy_thread
def test_a_hot_path_that_turns_slow_is_read_from_its_next_call():
    hot, slow = [row["counters"]["page-faults"] for row in run(PROGRAM, "turning_slow").rows("hot")]
    assert hot["measured"] < hot["eligible"] / 10
    assert slow["eligible"] == 10 and slow["measured"] >= 9
    assert slow["total"] >= 900


@one_busy_thread
def test_a_path_that_is_always_slow_stays_exact_beside_a_hot_one():
    result = run(PROGRAM, "rare_beside_hot")
    assert result.counter("warm-up", "page-faults", "coverage") < 0.1
    assert result.counter("slow", "page-faults", "measured") == 30
    assert 90 <= result.counter("slow", "page-faults") <= 90 + FAULT_SLACK


@one_busy_thread
def test_readings_stay_within_the_budget_over_many_paths():
    result = run(PROGRAM, "many_hot_paths")
    readings = [row["counters"]["page-faults"]["measured"] for row in result.all_rows]
    allowed_ns = 5 * MS + 0.01 * result.facts["elapsed_ns"]
    learning = 20 * len(readings)  # Until each path's rate is known.
    assert (sum(readings) - learning) * result.facts["reading_ns"] < allowed_ns
    assert min(readings) >= 3


@one_busy_thread
@pytest.mark.parametrize("how", ["preempted", "waiting"])
def test_threads_that_share_a_cpu_share_its_budget(how):
    result = run(PROGRAM, "crowd_on_one_cpu", how)
    readings = result.rows("hot")[-1]["counters"]["page-faults"]["measured"]
    # By the wall clock alone, they would earn 16%.
    assert 0 < readings * result.facts["reading_ns"] < 0.04 * result.facts["elapsed_ns"]


def test_with_the_budget_off_every_call_is_read():
    result = run(PROGRAM, "periodic_faults", 16, 64_000, budget="off")
    assert result.counter("outer/hot", "page-faults", "measured") == 64_000
    assert 4000 <= result.counter("outer/hot", "page-faults") <= 4000 + FAULT_SLACK


@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer makes system calls of its own")
@pytest.mark.parametrize("events, allowed",
                         [("none", "nothing"), ("task-clock,cs,faults", "accounts")])
def test_the_steady_state_keeps_errno_and_makes_no_stray_system_call(events, allowed):
    assert run(PROGRAM, "steady_state", allowed, events=events).stderr == ""


def test_intervals_sum_exactly_while_threads_come_and_go():
    result = run(PROGRAM, "churn_under_flushes", interval="1ms")
    calls = result.facts["calls"]
    outer = result.rows("outer")
    assert len(result.records) > 10
    assert result.calls("outer") == result.calls("outer/inner") == calls
    assert sum(row["bytes"] for row in outer) == 3 * calls
    assert sum(row["wall_ns"]["total"] for row in outer) == result.facts["wall_ns"]
    assert result.counter("outer", "context-switches") == result.facts["switches"]
    for row in result.all_rows:
        wall = row["wall_ns"]
        assert sum(count for _, count in wall["histogram"]) == row["calls"]
        assert 0 <= wall["self"] <= wall["total"]
    for before, after in zip(result.records, result.records[1:]):
        assert after["seq"] > before["seq"] and after["start_unix_ns"] == before["end_unix_ns"]
    assert [record["final"] for record in result.records].count(True) == 1


def test_per_thread_rows_go_by_name():
    row = run(PROGRAM, "named_threads", per_thread="on").row("work")
    assert {thread["name"]: thread["calls"] for thread in row["threads"]} == {
        "io": 1, "pool": 5, "by-kernel": 4}
    assert row["calls"] == 10


def test_a_renamed_thread_goes_by_its_new_name():
    result = run(PROGRAM, "renamed_threads", per_thread="on")
    names = {path: {thread["name"]: thread["calls"] for thread in result.row(path)["threads"]}
             for path in result.paths}
    # The call that notices a new name has begun under the old one.
    assert names == {"set-up": {"first": 1}, "serve": {"second": 2, "third": 1},
                     "loop": {"worker": 1}, "loop/job": {"worker": 1}}
    assert run(PROGRAM, "renamed_threads").row("serve")["slowest"]["thread"] == "third"


def test_a_silenced_scope_leaves_no_row_and_keeps_its_bytes_to_itself():
    result = run(PROGRAM, "filtered", filter=" db.* ,, -*noisy")
    assert {path: result.row(path)["bytes"] for path in result.paths} == {
        "db.query": 6, "db.query/db.row": 30}


def test_each_interval_keeps_its_own_slowest_call():
    result = run(PROGRAM, "one_slow_call")
    for record, slept in zip(result.records, [400 * MS, 150 * MS]):
        row, = record["scopes"]
        slowest = row["slowest"]
        assert slept <= slowest["wall_ns"] == row["wall_ns"]["max"] <= row["wall_ns"]["total"]
        assert (slowest["thread"], slowest["tid"]) == ("culprit", result.facts["tid"])
        assert record["start_unix_ns"] <= slowest["start_unix_ns"] <= record["end_unix_ns"] - slept
        # A sanitizer's faults before the call lower an estimate.
        least = 0 if SANITIZER and "page-faults" in slowest.get("estimated", []) else 40
        assert least <= slowest["counters"]["page-faults"] <= 43 + FAULT_SLACK
        assert slowest["counters"]["context-switches"] >= 1
        assert slowest["counters"]["task-clock"] < 20 * MS


@measures_memory
@pytest.mark.parametrize("settings, has_estimates", [({}, True), ({"budget": "off"}, False)])
def test_one_calls_count_is_exact_or_marked_as_an_estimate(settings, has_estimates):
    records = run(PROGRAM, "slow_call_after_a_burst", **settings).records[:10]
    calls = [call for record in records for call in [record["scopes"][0]["slowest"],
                                                     *record["traces"]]]
    assert len(calls) == 20
    assert any("estimated" in call for call in calls) == has_estimates
    for call in calls:
        if "estimated" in call:
            assert call["estimated"] == ["page-faults"]
        elif call["wall_ns"] >= 50 * MS:
            assert call["counters"]["page-faults"] == 40


def test_a_hang_shows_while_it_lasts():
    during, after = run(PROGRAM, "hang").rows("stuck")
    assert (during["open"], during["calls"], during["bytes"]) == (2, 0, 0)
    assert during["oldest_open_ns"] >= 100 * MS
    assert (after["open"], after["calls"], after["bytes"]) == (0, 2, 18)


def test_the_environment_wins_over_code_and_late_options_are_named():
    result = run(PROGRAM, "configured_in_code", labels="zone = env")
    assert set(result.events) == {"page-faults", "context-switches"}
    assert result.paths == {"loud"}
    assert result.records[0]["labels"] == {"zone": "env", "build": "7", "late": "yes"}
    assert "too late to change PERFSCOPE_BUDGET," in result.stderr
    assert "did you mean 'jsonl'" in result.stderr
    assert set(run(PROGRAM, "configured_in_code", events="faults").events) == {"page-faults"}


def test_variables_set_before_the_first_scope_apply():
    assert set(run(PROGRAM, "configured_by_setenv").events) == {"major-faults"}


def test_each_bad_item_gets_one_line_and_the_rest_applies():
    result = run(PROGRAM, "known_work", events="Page-Faults,Instrucions", budgt="2%", interval="10")
    assert sorted(result.warnings) == [
        "perfscope: 'PERFSCOPE_BUDGT' is not a setting; did you mean 'PERFSCOPE_BUDGET'?",
        "perfscope: PERFSCOPE_EVENTS: 'Instrucions': there is no such event; "
        "did you mean 'instructions'?",
        "perfscope: PERFSCOPE_INTERVAL: '10' has no known unit; did you mean '10s'?"]
    assert result.counter("outer/touch", "page-faults") >= 500
    assert "did you mean" in result.events["instrucions"]["remedy"]


@needs_perf
def test_an_event_that_would_read_zero_for_an_ordinary_user_is_absent():
    result = run(PROGRAM, "known_work", events="cpu-migrations,faults:u", ordinary_user=True)
    assert result.counter("outer/touch", "page-faults:u") >= 500
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        allowed = int(level.read()) <= 1
    assert ("cpu-migrations" in result.row("outer")["counters"]) == allowed
    assert allowed or "perf_event_paranoid=1" in result.events["cpu-migrations"]["remedy"]


@needs_perf
def test_configure_and_register_thread_do_the_opening():
    result = run(PROGRAM, "warmed_by_configure")
    assert result.facts["events_before_any_scope"] == 1
    assert result.events["task-clock"]["via"] == "gate"


@measures_memory
def test_memory_is_constant_in_calls_and_small_for_many_threads_and_paths():
    result = run(PROGRAM, "memory", 64, 1000, 20, events="task-clock,cs,faults")
    assert result.facts["growth_kib"] < 135 * 1024  # Calls that vary more take more.
    few, many = (run(PROGRAM, "memory", 1, 10, calls).facts["growth_kib"] for calls in (10, 10**6))
    assert many - few < 512


@measures_memory
@pytest.mark.parametrize("threads, paths, per_thread", [(8, 20_000, "off"), (1, 100_000, "off"),
                                                        (8, 20_000, "on")])
def test_one_limit_bounds_the_memory_of_all_threads(threads, paths, per_thread):
    result = run(PROGRAM, "memory", threads, paths, 2, limits="Memory = 48 MiB",
                 per_thread=per_thread)
    assert 10 * 1024 < result.facts["growth_kib"] < 48 * 1024
    assert sum(row["calls"] for row in result.all_rows) == threads * paths * 2
    assert result.dropped("over_memory") == result.calls("(overflow)") > 0
