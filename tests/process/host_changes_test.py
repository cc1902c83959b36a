"""The host may change its title, environment, namespaces and root folder after the start."""

import socket

import pytest
from harness import SANITIZER, as_root, needs_perf, run

PROGRAM = "tests/process/scenarios"


@pytest.mark.skipif(bool(SANITIZER), reason="with its allocator the flusher starts at load")
def test_the_flusher_starts_with_the_first_scope():
    result = run(PROGRAM, "alone_before_the_first_scope", interval="2ms")
    assert result.facts == {"before": 1, "after": 0} and result.calls("work") == 1


@pytest.mark.parametrize("sample_hz", [None, pytest.param(1000, marks=needs_perf)])
def test_a_pause_leaves_one_thread_and_all_goes_on_after_it(sample_hz):
    result = run(PROGRAM, "pausing_threads", interval="2ms", sample_hz=sample_hz)
    assert result.facts["alone"] == (0 if SANITIZER == "tsan" else 40)  # TSan has a thread too.
    assert (result.calls("running"), result.calls("paused")) == (20, 20)
    assert result.records[-1]["seq"] >= 40 and not result.warnings
    paths = [sample["path"] for record in result.records for sample in record.get("samples", [])]
    assert (["afterwards"] in paths) == bool(sample_hz)


def test_a_new_title_changes_neither_the_name_nor_the_settings():
    result = run(PROGRAM, "new_title", labels="set=before")
    [record] = result.records
    assert (record["program"], record["labels"]) == ("scenarios", {"set": "before"})
    assert result.calls("work") == 1 and not result.stderr


def test_settings_outlive_the_environment_and_new_ones_still_apply():
    result = run(PROGRAM, "cleared_environment", sinks="jsonl:profile.jsonl", events="none")
    assert result.records[0]["labels"] == {"set": "later"} and not result.row("work")["counters"]


@as_root
def test_the_host_name_is_the_one_at_load():
    assert run(PROGRAM, "new_host_name").records[0]["host"] == socket.gethostname()


@as_root
@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's own thread keeps the process alive")
def test_without_proc_the_process_still_ends_with_its_last_thread():
    result = run(PROGRAM, "main_thread_leaves_in_a_chroot", interval="1h", sinks="log", timeout=30)
    assert "outside" in result.stderr and "inside" in result.stderr
    assert "/proc is missing" in result.warnings[0]
