"""Timer-led sampling, in real processes. The scenarios spin for known amounts of CPU time."""

from collections import Counter
from pathlib import Path

import pytest
from harness import SANITIZER, as_root, run
from sampled import callers, count, sampled_ms, samples, unsampled_ms

LINKED = "tests/observe/linked"
WRAPPED = "tests/observe/wrapped"
TSAN_THREADS = int(SANITIZER == "tsan")  # It starts one of its own with the first of the program's.


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_a_three_to_one_split_falls_in_the_right_scopes(ordinary_user):
    result = run(LINKED, "split", sample_hz=1000, ordinary_user=ordinary_user,
                 interval="50ms" if ordinary_user else None)
    heavy, light = count(result, leaf="spin_briefly"), count(result, leaf="spin_very_briefly")
    assert heavy + light > 500
    # Unoptimised, a step's speed depends on where its loop lies. So the scopes' clocks judge.
    heavy_ns, light_ns = (result.counter(f"worker/{name}", "task-clock")
                          for name in ("heavy", "light"))
    assert heavy / (heavy + light) == pytest.approx(heavy_ns / (heavy_ns + light_ns), abs=0.05)
    right = (count(result, "worker/heavy", "spin_briefly")
             + count(result, "worker/light", "spin_very_briefly"))
    assert right >= 0.99 * (heavy + light)
    assert not result.warnings


def test_a_scope_that_is_still_open_has_its_samples_and_their_stacks():
    result = run(LINKED, "one_long_scope", sample_hz=1000)
    assert result.facts["so_far"] > 150
    assert sampled_ms(result, "long") == pytest.approx(
        result.counter("long", "task-clock") / 1e6, rel=0.2)
    hottest = max(samples(result, "long", "spin_heavy"), key=lambda sample: sample["count"])
    frames = [(frame.get("name"), frame["module"]) for frame in hottest["stack"]
              if not frame.get("inlined")]
    assert frames[:2] == [("spin_heavy", "linked"), ("scenario_one_long_scope()", "linked")]
    assert "libc.so.6" in [module for _, module in frames]


def test_a_slow_trace_has_the_samples_of_its_threads_and_no_others():
    result = run(WRAPPED, "slow_request", sample_hz=1000)
    slowest = max((trace for record in result.records for trace in record.get("traces", [])),
                  key=lambda trace: trace["wall_ns"])
    inside = Counter()
    for sample in slowest["samples"]:
        inside[callers(sample)[0]] += sample["count"]
    for leaf in ("spin_heavy", "spin_light"):
        assert inside[leaf] == count(result, leaf=leaf) > 5
    assert inside["spin_very_briefly"] == inside["spin_briefly"] == 0


def test_it_costs_no_thread_and_no_ring_when_it_is_off():
    off, on = (run(WRAPPED, "one_long_scope", sample_hz=hz) for hz in (0, 1000))
    assert on.facts["threads"] == off.facts["threads"] + 1 + TSAN_THREADS
    assert on.facts["rings"] > off.facts["rings"]
    assert "sampling" not in off.records[0] and not samples(off)


def test_the_report_lists_the_hottest_functions():
    report = run(LINKED, "one_long_scope", sample_hz=1000, sinks="text").stderr
    assert "hottest functions" in report and "spin_heavy" in report


def test_threads_with_no_scope_are_found_and_flushed():
    result = run(LINKED, "unscoped_threads", sample_hz=1000, interval="100ms", ordinary_user=True)
    assert len(result.records) > 1
    assert sampled_ms(result, "", "spin_heavy") > 2 * (300 - 50) * 0.9
    assert sampled_ms(result) + unsampled_ms(result) >= 600


def test_short_threads_are_sampled_only_if_their_creation_is_wrapped():
    wrapped, plain = (run(program, "short_threads", sample_hz=1000, ordinary_user=True)
                      for program in (WRAPPED, LINKED))
    assert 100 < count(wrapped, leaf="spin_light") < 220  # 300 threads of half a period.
    assert count(plain, leaf="spin_light") < 20 and unsampled_ms(plain) > 130
    assert "went without" not in plain.records[0]["sampling"].get("reason", "")
    assert wrapped.facts["more_rings"] <= 6 * TSAN_THREADS
    assert wrapped.facts["more_descriptors"] <= 1 + TSAN_THREADS


@pytest.mark.parametrize("hz", [None, 1000])
def test_configure_samples_earlier_threads(hz):
    result = run(LINKED, "configured", sample_hz=hz)
    assert sampled_ms(result, leaf="spin_light") > 75
    assert set(samples(result)[0]["counters"]) == {"task-clock", "minor-faults"}
    assert result.stdout.splitlines() == ["status: "] * 3


def test_a_refusal_is_explained_everywhere():
    result = run(LINKED, "refused")
    sampling = result.records[0]["sampling"]
    assert "EPERM" in sampling["reason"] and "PERFMON" in sampling["remedy"]
    assert len(result.warnings) == 1 and "EPERM" in result.stdout
    assert result.calls("work") == 1


@pytest.mark.parametrize("text", ["fast", "-5", "1000000", "0.5"])
def test_a_bad_rate_is_quoted(text):
    result = run(LINKED, "configured_probe", "", sample_hz=text)
    assert len(result.warnings) == 1 and f"'{text}' is not a sampling rate" in result.warnings[0]


@pytest.mark.skipif(bool(SANITIZER), reason="TSan allows no thread after a fork among threads, and "
                    "to ASan whatever the parent's other threads held is a leak")
def test_a_forked_child_samples_only_itself():
    result = run(LINKED, "forked", sample_hz=1000)
    assert len({record["run"] for record in result.records}) == 2
    assert sampled_ms(result, "parent", "spin_heavy") == pytest.approx(200, rel=0.25)
    assert sampled_ms(result, "child", "spin_light") == pytest.approx(100, rel=0.25)


def test_a_hundred_threads_are_sampled_within_the_share_of_descriptors():
    result = run(LINKED, "crowd", sample_hz=1000)
    assert result.facts["descriptors"] < 256 / 4 + 10
    assert result.calls("member") == 100
    if result.events["cycles"]["status"] != "ok":  # A hardware group needs its descriptor.
        assert sampled_ms(result, "member") > 250


def test_threads_that_get_no_ring_are_explained():
    result = run(LINKED, "crowd", sample_hz=1000, limits="locked_pages=100")
    assert "locked_pages" in result.records[0]["sampling"]["remedy"]
    assert unsampled_ms(result) > 200


def test_samples_that_a_full_ring_loses_are_counted():
    result = run(LINKED, "undrained", 2000, "", events="task-clock", limits="locked_pages=4",
                 ASAN_OPTIONS="detect_leaks=0")  # The leak checker needs a thread too.
    assert result.dropped("samples") > 150 and "ulimit -u" in result.warnings[0]
    ticks = count(result) + result.dropped("samples")
    assert ticks > 0.7 * 400
    if not SANITIZER:  # With one, the snapshot itself takes longer than the work.
        assert ticks < 1.3 * 400


def test_lost_records_that_were_no_samples_are_not_counted_as_such():
    result = run(LINKED, "undrained_forks", sample_hz=100, events="task-clock")
    assert count(result) + result.dropped("samples") <= 2 + 1.5 * result.facts["cpu_ns"] / 1e7


@as_root
def test_after_a_drop_from_root_new_threads_are_sampled_in_user_mode():
    result = run(WRAPPED, "spins_as_nobody", sample_hz=1000,
                 ASAN_OPTIONS="detect_leaks=0")  # The leak checker may not trace it any more.
    assert sampled_ms(result, leaf="spin_heavy") == pytest.approx(200, rel=0.25)
    sampling = result.records[0]["sampling"]
    assert "went without" not in sampling.get("reason", "")
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert sampling["kernel"] == (paranoid < 2)


def test_closing_every_descriptor_neither_stops_sampling_nor_harms_the_host():
    result = run(LINKED, "regions_after_closing_descriptors", sample_hz=1000)
    assert result.facts["kept"] == 3
    assert sampled_ms(result, leaf="spin_heavy") > 75


@pytest.mark.skipif(SANITIZER == "tsan", reason="TSan's own thread keeps the process alive")
def test_the_process_ends_with_its_last_thread():
    result = run(WRAPPED, "main_thread_leaves_first", sample_hz=1000, interval="1s", timeout=30,
                 ASAN_OPTIONS="detect_leaks=0")  # The leak checker cannot stop a dead main thread.
    assert sampled_ms(result, leaf="spin_heavy") > 100
