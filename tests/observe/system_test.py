"""The totals of the process and of the machine, against getrusage and `perf stat -a`."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import IS_ROOT, SANITIZER, as_root, environment, read_records, run

LINKED = "tests/observe/linked"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
privileged = pytest.mark.skipif(not IS_ROOT and PARANOID > 0, reason="needs CAP_PERFMON")


def total(records, part, event):
    return sum(record[part]["counters"][event]["total"] for record in records)


def test_the_process_agrees_with_getrusage_without_privilege():
    result = run(LINKED, "whole_process", events="task-clock,page-faults,page-faults:u",
                 ordinary_user=True)
    records = result.records[:2]
    slack = 0.5 if SANITIZER else 0.08
    assert result.facts["faults"] >= 3000
    assert total(records, "process", "task-clock") == pytest.approx(result.facts["cpu_ns"],
                                                                    rel=slack)
    # The first is the kernel's accounting, and the second an event that threads inherit.
    for event in ("page-faults", "page-faults:u"):
        assert total(records, "process", event) == pytest.approx(result.facts["faults"], rel=slack)
    system = records[0]["system"]
    assert (system["status"] == "unavailable") == (PARANOID > 0)
    if PARANOID > 0:
        assert "CAP_PERFMON" in system["remedy"] and not system.get("counters")


@privileged
def test_the_machine_agrees_with_perf_stat(tmp_path):
    log = tmp_path / "log.jsonl"
    neighbour = "/usr/bin/python3 -c \"import mmap; m = mmap.mmap(-1, 4096 * 30000); " \
                "m.madvise(mmap.MADV_NOHUGEPAGE); m[::4096] = bytes(30000)\""
    # Other work goes on, so one `perf stat` encloses the count and another lies within it.
    stat = ["perf", "stat", "-a", "-x,", "-e", "page-faults", "-o"]
    inner = " ".join([*stat, str(tmp_path / "inner"), neighbour])
    subprocess.run([*stat, tmp_path / "outer", LINKED, "busy_neighbour", inner], check=True,
                   env=environment(system="on", sinks=f"jsonl:{log}"))
    low, high = (int((tmp_path / name).read_text().splitlines()[-1].split(",")[0])
                 for name in ("inner", "outer"))
    [record] = read_records(log)
    faults = total([record], "system", "page-faults")
    assert 30000 <= low <= faults <= high
    assert total([record], "process", "page-faults") < 10000
    cpus = record["system"]["cpus"]
    assert len(cpus) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert sum(cpu["counters"]["page-faults"]["total"] for cpu in cpus) == faults
    span = record["end_unix_ns"] - record["start_unix_ns"]
    assert 0 < total([record], "system", "task-clock") <= (span + 3e7) * len(cpus) * 1.2


@privileged
@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two CPUs")
def test_cpus_that_go_and_come_are_followed(tmp_path):
    (tmp_path / "devices/system/cpu").mkdir(parents=True)
    result = run(LINKED, "hotplug", tmp_path, "0", "1", "0-1", events="context-switches")
    seen = [[cpu["cpu"] for cpu in record["system"]["cpus"]] for record in result.records]
    assert seen[1:6:2] == [[0], [1], [0, 1]]


@as_root
def test_in_a_chroot_the_busy_time_is_absent_and_not_zero():
    assert run(LINKED, "machine_from_a_chroot").facts == {
        "has_busy_time": 0, "has_switches": 1, "is_explained": 1}


def test_the_report_tells_how_much_the_scopes_explain():
    report = run(LINKED, "whole_process", sinks="text", interval="0").stderr
    assert "beyond the scopes" in report and "in scopes" in report
