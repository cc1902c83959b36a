"""The host is never harmed, and nothing is lost, whatever it does with threads and processes."""

import os
import signal
from collections import Counter

import pytest
from harness import PERF_IS_REFUSED, SANITIZER, needs_perf, run

PROGRAM = "tests/process/scenarios"
# An event that needs a descriptor on every machine, unless none can be had.
FAULTS = "page-faults" if PERF_IS_REFUSED else "page-faults:u"
WITH_DESCRIPTOR = "default,page-faults:u"
measures_memory = pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's memory would count")
forks_with_threads = pytest.mark.skipif(
    bool(SANITIZER), reason="a sanitizer's own locks do not survive a fork among threads")


def calls_by_name(result, name):
    return sum(row["calls"] for row in result.all_rows if row["path"][-1] == name)


def near(value, expected):
    return expected <= value <= expected + (400 if SANITIZER else 4)


@pytest.mark.parametrize("interval", [None, "1ms"])
def test_scopes_before_main_after_it_and_in_the_allocator(interval):
    result = run("tests/process/statics", interval=interval)
    for name in ["global constructor", "global destructor", "atexit"]:
        assert result.calls(name) == 1
    assert result.calls("main/operator new") == 1000
    dropped = result.dropped("reentrant") + result.dropped("outside_lifetime")
    assert calls_by_name(result, "operator new") >= 2000
    assert calls_by_name(result, "operator new") + dropped >= result.facts["allocations"]


def test_scopes_in_a_threads_destructors_are_counted_or_counted_as_dropped():
    result = run(PROGRAM, "thread_destructors")
    assert result.calls("thread_local") == 10 and result.calls("key") >= 10
    assert result.calls("key") + result.dropped("outside_lifetime") == 30


@pytest.mark.parametrize("who, code", [("return", 0), ("main", 7), ("thread", 7)])
def test_an_exit_among_busy_threads_keeps_its_code_and_shows_open_scopes(who, code):
    result = run(PROGRAM, "exit_while_busy", who, code=code)
    assert result.records[-1]["final"] and result.calls("last") == 1000
    assert result.row("serve")["open"] == 4 and result.calls("serve/spin") >= 4


@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's own thread keeps the process alive")
@pytest.mark.parametrize("interval", [None, "5ms", "1h"])
def test_after_pthread_exit_in_main_the_process_ends_with_its_last_thread(interval):
    result = run(PROGRAM, "main_thread_leaves_first", interval=interval)
    assert result.calls("last thread") == 1
    assert result.records[-1]["final"] and result.facts == {"final": 1}


@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's own thread keeps the process alive")
def test_a_thread_of_the_hosts_is_not_taken_for_ours_by_its_name():
    result = run(PROGRAM, "last_thread_has_our_name", interval="1h")
    assert result.facts == {"finished": 1} and result.records[-1]["final"]


@pytest.mark.skipif(bool(SANITIZER), reason="with its allocator the flusher starts at load")
@pytest.mark.parametrize("interval, calls", [(None, 1), ("1h", 0)])
def test_a_first_scope_in_a_signal_handler_starts_no_thread(interval, calls):
    result = run(PROGRAM, "first_scope_in_a_signal_handler", interval=interval)
    assert result.facts["threads"] == 1
    assert (result.calls("handler"), result.dropped("reentrant")) == (calls, 1 - calls)


def test_configure_does_not_deadlock_with_a_first_scope_inside_the_allocator():
    result = run("tests/process/locked_heap", timeout=60)
    assert result.facts["met"] == 1 and result.calls("after") == 1
    assert result.calls("in the allocator") + result.dropped("reentrant") == 1


def test_short_threads_keep_their_calls_and_leave_nothing_behind():
    threads = 2000 if SANITIZER else 100_000
    result = run(PROGRAM, "short_threads", threads, events=WITH_DESCRIPTOR, timeout=280)
    assert result.calls("short") == threads
    assert result.facts["new_descriptors"] == 0
    if not SANITIZER:
        assert result.facts["new_mappings"] <= 12 and result.facts["growth_kib"] < 512


@measures_memory
def test_a_flush_frees_the_state_of_a_burst_of_threads():
    result = run(PROGRAM, "burst_of_threads")
    assert result.calls("thread") == 300
    assert result.facts["freed_kib"] > 500
    assert result.facts["events"] == (0 if PERF_IS_REFUSED else 1)


@needs_perf
def test_the_host_keeps_three_quarters_of_its_descriptors():
    result = run(PROGRAM, "few_descriptors", events="page-faults,page-faults:u")
    assert result.facts["host_share"] >= 192
    counters = result.row("thread")["counters"]
    assert counters["page-faults"]["eligible"] == 200
    assert counters["page-faults:u"]["eligible"] == 200 - result.dropped("descriptors") == 64
    assert "descriptors" in result.events["page-faults:u"]["remedy"]


@needs_perf
def test_threads_past_the_page_share_use_system_calls_and_the_report_says_so():
    result = run(PROGRAM, "live_threads", 30, limits="locked_pages=10", events="task-clock,faults")
    assert result.dropped("locked_pages") == 21
    assert result.events["task-clock"]["via"] == "gate+syscall"
    assert result.counter("thread", "task-clock", "measured") == 30
    assert near(result.counter("thread", "page-faults") / 30, 4)


@pytest.mark.parametrize("how", ["fork"] if SANITIZER else ["fork", "raw"])
def test_a_forked_child_starts_from_zero(how):
    result = run(PROGRAM, "fork_in_scope", how, events=WITH_DESCRIPTOR)
    child, parent = result.records
    assert parent["pid"] == result.facts["parent"] != child["pid"]
    assert parent["run"] != child["run"]
    assert [row["path"] for row in child["scopes"]] == [["child"]]
    assert [row["path"] for row in parent["scopes"]] == [["after"], ["around"], ["before"]]
    assert near(result.counter("child", FAULTS) / 2, 20)
    assert near(result.counter("after", FAULTS), 30)
    assert result.dropped("unbalanced") == 0 and result.facts.get("inherited", 0) == 0


@forks_with_threads
def test_forks_during_flushes_neither_hang_nor_repeat_the_parents_counts():
    result = run(PROGRAM, "fork_during_flushes", interval="1ms")
    runs = {record["run"] for record in result.records}
    children = {r["run"] for r in result.records for s in r["scopes"] if s["path"] == ["child"]}
    assert (len(runs), len(children), result.calls("child")) == (31, 30, 30)
    assert all(row["path"] == ["child"]
               for record in result.records if record["run"] in children
               for row in record["scopes"])


@forks_with_threads
def test_a_child_that_is_forked_during_the_first_scope_records():
    assert run(PROGRAM, "fork_during_the_first_scope").calls("parent") == 1


@forks_with_threads
def test_configure_changes_nothing_in_the_middle_of_another_threads_fork():
    result = run("tests/process/fork_handlers", "configure_during_a_fork", "prepare")
    assert result.facts == {"labels_in_child": 0, "labels_in_parent": 1}


@forks_with_threads
@pytest.mark.parametrize("scenario", ["handler_waits_for_configure", "handler_calls_configure"])
def test_a_fork_handler_that_depends_on_configure_does_not_hang(scenario):
    facts = run("tests/process/fork_handlers", scenario, "prepare").facts
    assert facts["labels_in_child"] == 1 and facts.get("waited_ms", 0) < 900


@forks_with_threads
@pytest.mark.parametrize("stage, others", [
    ("prepare", ["new_child", "new_parent"]),
    ("parent", ["spare_child", "new_parent"]),
    ("child", ["new_child", "spare_parent"])])
def test_a_fork_handler_may_record_flush_and_change_the_sinks(stage, others):
    facts = run("tests/process/fork_handlers", "handler_changes_sinks", stage).facts
    assert facts == dict.fromkeys(["old_child", "old_parent", "old_flushed", "new_flushed",
                                   "old_handler", "new_handler", *others], 1)


@forks_with_threads
def test_a_fork_handler_that_waits_for_a_change_of_the_sinks_does_not_hang():
    result = run("tests/process/fork_handlers", "handler_waits_for_a_change_of_sinks", "prepare")
    assert result.facts == {"old_parent": 1, "new_parent": 1}
    assert "the sinks changed during a slow fork" in result.stderr


@forks_with_threads
def test_a_daemon_gets_its_own_flusher_and_keeps_a_relative_path():
    result = run(PROGRAM, "daemonize", interval="5ms", sinks="jsonl:profile.jsonl")
    last = result.records[-1]
    assert last["final"] and last["seq"] >= 3 and result.calls("daemon") == 1
    assert result.calls("launcher") == 1


@forks_with_threads
def test_what_ran_before_daemon_is_flushed_and_an_ordinary_fork_flushes_nothing():
    result = run(PROGRAM, "daemonize_at_once")
    assert [[row["path"] for row in record["scopes"]] for record in result.records] == [
        [["before the fork"], ["launcher"]], [["daemon"]]]
    assert len({record["run"] for record in result.records}) == 2


def test_nothing_leaks_across_exec():
    assert run(PROGRAM, "exec", events=WITH_DESCRIPTOR).facts == {"leaked": 0, "events": 0}


@needs_perf
def test_descriptors_that_the_host_closed_and_reused_are_never_touched():
    result = run(PROGRAM, "close_every_descriptor", events=WITH_DESCRIPTOR)
    assert near(result.counter("after", "page-faults:u") / 3, 10)
    assert result.calls("across") == 4
    across = [row["counters"].get("page-faults:u", {}) for row in result.rows("across")]
    assert not any("total" in counter for counter in across)


@pytest.mark.skipif(bool(SANITIZER), reason="the plug-ins are built only once")
def test_plug_ins_that_take_each_others_address_keep_their_names():
    plugins = [os.path.abspath(f"tests/process/{name}.so") for name in ("alpha", "omega")]
    result = run("tests/process/plugin_host", *plugins, 1000)
    assert result.facts["same_address"] > 900 and result.facts["growth_kib"] < 256
    assert {path: result.calls(path) for path in result.paths} == {
        "alpha": 501, "alpha/helper": 501, "omega": 500, "omega/helper": 500}


@pytest.mark.skipif(bool(SANITIZER), reason="the plug-ins are built only once")
def test_two_copies_of_the_library_both_report():
    plugins = [os.path.abspath(f"tests/process/{name}.so") for name in ("alpha", "own_copy")]
    result = run("tests/process/plugin_host", *plugins, 1000)
    assert Counter(record["pid"] for record in result.records).most_common()[0][1] == 2
    assert len({record["run"] for record in result.records}) == 2
    assert (result.calls("alpha"), result.calls("own")) == (501, 500)
    assert result.facts["growth_kib"] < 256


def test_the_host_gets_the_signal_that_it_waits_for():
    result = run(PROGRAM, "wait_for_sigterm", interval="2ms")
    assert result.facts["signal"] == signal.SIGTERM
    assert result.facts["threads"] <= (2 if SANITIZER == "tsan" else 1)
    assert result.paths == {"serve"} and result.records[-1]["final"]


def test_a_closed_stderr_does_not_kill_the_host():
    reader, writer = os.pipe()
    os.close(reader)
    result = run(PROGRAM, "count", sinks="text,nonsense", stderr=writer)
    os.close(writer)
    assert "wall_ns" in result.facts


def test_a_file_size_limit_does_not_kill_the_host():
    result = run(PROGRAM, "tiny_file_limit", sinks="text:report.txt")
    assert result.facts["flushed"] == 0 and len(result.warnings) == 1


@measures_memory
def test_calls_that_find_no_memory_are_counted_as_dropped():
    result = run(PROGRAM, "no_memory")
    kept = sum(row["calls"] for row in result.all_rows if len(row["path"]) == 2)
    assert result.dropped("no_memory") > 0 and kept + result.dropped("no_memory") == 5000


def test_scopes_in_a_signal_handler_are_counted_or_counted_as_dropped():
    result = run(PROGRAM, "scopes_in_a_signal_handler")
    assert calls_by_name(result, "handler") + result.dropped("reentrant") == result.facts["handled"]
    assert result.calls("work") == result.facts["calls"]
    assert result.dropped("unbalanced") == 0
