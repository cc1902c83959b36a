"""An operator changes a running process through the file that PERFSCOPE_CONFIG names."""

import itertools
import json
import os
import sys
import time

from harness import read_records

sys.path.append(os.path.abspath("tests/sinks"))
from host_driver import ScriptedHost  # noqa: E402

STAGES = itertools.count()


def whole_records(log):
    return [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]] if log.exists() else []


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def change(folder, text):
    """Swaps a link, as Kubernetes does for a ConfigMap, and waits until the process has read it."""
    stage = str(next(STAGES))
    (folder / stage).write_text(f"{text}\nPERFSCOPE_LABELS=stage={stage}\n")
    (folder / "next").symlink_to(stage)
    (folder / "next").rename(folder / "app.env")
    wait_for(lambda: any(one["labels"].get("stage") == stage
                         for one in whole_records(folder / "log")[-1:]))
    return stage


def calls(records, name):
    return sum(row["calls"] for one in records for row in one["scopes"] if row["path"] == [name])


def test_the_file_wins_and_what_it_no_longer_says_goes_back_to_the_environment(tmp_path):
    (tmp_path / "app.env").write_text("PERFSCOPE_LABELS=zone=file\nPERFSCOPE_PER_THREAD=on\n")
    with ScriptedHost(tmp_path, config="app.env", sinks="jsonl:log", interval="10ms",
                      labels="zone=env", per_thread="off") as app:
        app.do("chdir /")
        app.call("a")
        app.flush()
        change(tmp_path, "PERFSCOPE_PER_THREAD=on")
        app.call("a")
    records = read_records(tmp_path / "log")
    assert [records[0]["labels"]["zone"], records[-1]["labels"]["zone"]] == ["file", "env"]
    assert all(row["threads"] for one in records for row in one["scopes"])
    assert (calls(records, "a"), app.stderr) == (2, "")


def test_bad_and_late_lines_get_one_warning_each_and_the_rest_applies(tmp_path):
    with ScriptedHost(tmp_path, config="app.env", sinks="jsonl:log", interval="10ms") as app:
        app.call("a")
        for _ in range(3):
            change(tmp_path, "PERFSCOPE_INTERVAL=soon\nPERFSCOPE_EVENTS=page-faults\nPERFSCOPE=off")
        app.call("a")
    missing, *warnings = app.stderr.splitlines()
    assert "there is no such file" in missing
    assert [warning.split(";")[0] for warning in warnings] == [
        "perfscope: PERFSCOPE_CONFIG, line 1: PERFSCOPE_INTERVAL: 'soon' is not a duration",
        *(f"perfscope: PERFSCOPE_CONFIG, line {line}: too late to change {name}, as recording has "
          "started" for line, name in ((2, "PERFSCOPE_EVENTS"), (3, "PERFSCOPE")))]
    assert calls(read_records(tmp_path / "log"), "a") == 2


def test_a_process_with_no_interval_or_sink_can_be_given_both_and_lose_them_again(tmp_path):
    with ScriptedHost(tmp_path, config="app.env") as app:
        app.call("a", times=3)
        for _ in range(2):
            change(tmp_path, "PERFSCOPE_SINKS=jsonl:log\nPERFSCOPE_INTERVAL=10ms")
            (tmp_path / "app.env").write_text("PERFSCOPE_SINKS=jsonl:log\nPERFSCOPE_LABELS=idle=1")
            wait_for(lambda: app.flush() or
                     "idle" in whole_records(tmp_path / "log")[-1]["labels"])
            app.call("a", times=3)
    assert calls(read_records(tmp_path / "log"), "a") == 9


def test_the_filter_and_the_slow_thresholds_change(tmp_path):
    with ScriptedHost(tmp_path, config="app.env", sinks="jsonl:log", interval="10ms",
                      filter="-b", slow="off") as app:
        for times, text in ((1, ""), (10, "PERFSCOPE_FILTER=b\nPERFSCOPE_SLOW=b>1us"), (100, "")):
            if times > 1:
                change(tmp_path, text)
            app.call("a", times=times)
            app.call("b", times=times, work="sleep 50")
            app.flush()
    records = read_records(tmp_path / "log")
    assert (calls(records, "a"), calls(records, "b")) == (101, 10)
    assert [trace["path"] for one in records for trace in one.get("traces", [])].count(["b"]) == 10


def test_sampling_starts_and_stops(tmp_path):
    def samples(stage):
        return sum(sample["count"] for one in whole_records(tmp_path / "log")
                   if one["labels"].get("stage") == stage for sample in one.get("samples", []))

    with ScriptedHost(tmp_path, config="app.env", sinks="jsonl:log", interval="10ms",
                      sample_signal="on") as app:
        app.call("a")
        during = change(tmp_path, "PERFSCOPE_SAMPLE_HZ=999")
        wait_for(lambda: app.call("busy", work="chain 10000000") or samples(during) >= 20)
        change(tmp_path, "")
        after = change(tmp_path, "")
        app.call("busy", times=5, work="chain 10000000")
    assert samples(after) == 0


def test_forks_and_the_exit_are_safe_while_the_file_keeps_changing(tmp_path):
    # TSan allows a child no threads, and GCC 12's ASan may leave it a locked allocator.
    by = "call" if os.environ.get("SANITIZER") else "fork"
    with ScriptedHost(tmp_path, config="app.env", sinks="jsonl:log", interval="1ms") as app:
        for turn in range(60):
            (tmp_path / "app.env").write_text(f"PERFSCOPE_LABELS=turn={turn}")
            time.sleep(0.004 + 0.0001 * turn)  # Around the time that it takes to be applied.
            app.call("a", by=by)
    assert calls(read_records(tmp_path / "log"), "a") == 60
