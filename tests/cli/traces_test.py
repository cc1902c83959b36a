"""perfscope slow, the worst trace of a report, and --format trace, on made-up traces."""

import random
import re

import pytest
from command import call, lines, perfscope, record, refusal, row, trace
from harness import SANITIZER, strict_json
from speedscope import speedscope

MS = 10**6


def cpu(ns, queued=0):
    return {"task-clock": ns, "run-queue-wait": queued}


def stalled(ms, tags=None, start=0):
    """A request that waits in its lock for all but 3 of its milliseconds."""
    return trace("request", start, ms * MS, tags=tags or {}, counters=cpu(3 * MS), calls=[
        call("request/parse", 0, MS, counters=cpu(MS)),
        call("request/db", MS, (ms - 2) * MS, tags={"table": "users"}, counters=cpu(MS)),
        call("request/db/lock", 2 * MS, (ms - 3) * MS, counters=cpu(0))])


def log(*traces, **fields):
    """They are among a hundred requests of 3 ms."""
    waits = [0] * 100 + [one["wall_ns"] - 3 * MS for one in traces]
    rows = [row(path, [own + wait for wait in waits], counters=cpu(own * len(waits)))
            for path, own in [("request", 3 * MS), ("request/db", MS), ("request/db/lock", 0)]]
    rows.append(row("request/parse", [MS] * len(waits), counters=cpu(MS * len(waits))))
    return lines(record(*rows, traces=traces, **fields))


def slow(stdin, *options):
    return perfscope("slow", "-", *options, stdin=stdin).stdout.decode()


def causes(text):
    return re.findall(r"^cause: (\S+ \S+?),? ", text, re.M)


def test_a_trace_is_a_waterfall_that_ends_with_its_cause():
    assert slow(log(stalled(48, {"id": "42"}))).splitlines()[2:] == [
        "trace: request · id=42 · began 2025-03-01T12:00:00.000Z · pid 1 · thread 1",
        "",
        "call                start     wall                                cpu",
        "─────────────────────────────────────────────────────────────────────",
        "request              0 ns  48.0 ms  ████████████████████████  3.00 ms",
        "  parse              0 ns  1.00 ms  █                         1.00 ms",
        "  db table=users  1.00 ms  46.0 ms   ███████████████████████  1.00 ms",
        "    lock          2.00 ms  45.0 ms   ███████████████████████     0 ns",
        "",
        "cause: 48.0 ms against a usual 3.00 ms: 45.0 ms in request › db › lock, blocked"]


def test_a_calls_estimates_are_marked_wherever_its_counts_show():
    counts = {"counters": {**cpu(MS), "page-faults": 37, "instructions": 900},
              "estimated": ["page-faults", "instructions"]}
    slowest = {"start_unix_ns": 0, "wall_ns": 48 * MS, "tid": 1, "thread": "t", **counts}
    stdin = lines(record(row("request", [MS, MS, 48 * MS], slowest=slowest),
                         traces=[trace("request", 0, 48 * MS, **counts)]))

    def report(*options):
        return perfscope("report", "-", *options, stdin=stdin).stdout.decode()

    assert re.search(r"^request .* 1.00 ms +~37$", slow(stdin), re.M)
    assert "instructions ~900" in slow(stdin)
    assert re.search(r"^slowest call of.*\n.*\nrequest .* 0 ns +~37 ", report(), re.M)
    assert report("--format", "html").count('["page-faults","~37"]') == 2
    events = strict_json(report("--format", "trace"))["traceEvents"]
    assert [event["args"]["estimated"] for event in events if event["ph"] == "X"] == [
        counts["estimated"]]


def test_the_slowest_come_first_and_a_tag_finds_any():
    many = b"".join(log(*(stalled(10 + 100 * seq + n, {"id": f"{seq}-{n}"}) for n in range(100)),
                        seq=seq) for seq in range(11))  # More than a merge keeps.
    assert causes(slow(many, "--top", 2)) == ["1.11 s", "1.11 s"]
    assert causes(slow(many, "--tag", "id=0-2")) == ["12.0 ms"]
    assert causes(slow(many, "--tag", "id=0-[34]", "--tag", "table=users")) == [
        "14.0 ms", "13.0 ms"]
    assert causes(slow(many, "--until", "2025-03-01T12:00:01", "--top", 1)) == ["109 ms"]
    assert "none of 1100 traces has the tag 'id=7'" in refusal("slow", "-", "--tag", "id=7",
                                                               stdin=many)


def test_a_filter_chooses_traces_but_not_what_they_are_compared_with():
    assert slow(log(stalled(48)), "--filter=-parse", "--filter=-db") == slow(log(stalled(48)))


def test_a_scope_round_everything_comes_last():
    both = lines(record(row("main", [900 * MS]), row("main/request", [MS, MS, 5 * MS]), traces=[
        trace("main", 0, 900 * MS), trace("main/request", 0, 5 * MS)]))
    assert causes(slow(both)) == ["5.00 ms", "900 ms"]


def test_short_calls_are_summed_and_never_hide_a_long_one():
    calls = [call("r/row", n * 1000, 1000) for n in range(200)] + [call("r/wait", MS, 30 * MS)]
    text = slow(lines(record(traces=[
        trace("r", 0, 81 * MS, calls=calls, omitted={"calls": 10**6, "wall_ns": 50 * MS})])))
    assert re.findall(r"^  (\w+) ", text, re.M) == ["row", "row", "row", "wait"]
    assert re.search(r"^  … 1000197 more calls +50.2 ms$", text, re.M)


def test_overlapping_spans_keep_their_own_children_and_are_hollow_while_suspended():
    text = slow(lines(record(traces=[trace("r", 0, 24 * MS, span=True, calls=[
        call("r/fetch", 0, 24 * MS, span=True, tags={"n": "1"}),
        call("r/fetch", MS, 4 * MS, span=True, tags={"n": "2"}),
        call("r/fetch/decode", 18 * MS, 6 * MS, tid=2)],
        tasks=[call("r/fetch", 18 * MS, 6 * MS, tid=2)])])))
    assert re.findall(r"^ +(\w+ \S+)", text, re.M) == ["fetch n=1", "decode [thread", "fetch n=2"]
    assert "░" * 18 + "█" * 6 in text


@pytest.mark.parametrize("command", [["slow"], ["report"], ["report", "-f", "trace"]])
def test_tags_stay_text(command):
    output = perfscope(*command, "-", stdin=log(stalled(48, {"a\x1b[2J": "x\ny\x1b[31m"}))).stdout
    assert b"\x1b" not in output and b"x\ny" not in output and b"[31m" in output


@pytest.mark.parametrize("command", [["slow"], ["report", "-f", "trace"]])
def test_a_log_without_traces_says_how_to_get_them(command):
    assert "PERFSCOPE_SLOW" in refusal(*command, "-", stdin=log())


def test_a_report_shows_the_worst_trace_only_if_it_stands_out():
    def report(*traces):
        return perfscope("report", "-", stdin=log(*traces)).stdout.decode()

    assert causes(report(stalled(48), stalled(90), stalled(20))) == ["90.0 ms"]
    assert "worst trace" not in report(stalled(6))
    assert "worst trace" not in report(*(stalled(48 + n) for n in range(20)))  # Those are common.


def events_of(stdin):
    document = strict_json(perfscope("report", "-", "-f", "trace", stdin=stdin).stdout)
    return [event for event in document["traceEvents"] if event["ph"] == "X"]


def test_trace_events_carry_times_tags_and_counters(tmp_path):
    perfscope("report", "-", "-o", tmp_path / "a.trace.json", stdin=log(stalled(48, {"id": "42"})))
    request, _, _, lock = (one for one in strict_json((tmp_path / "a.trace.json").read_text())[
        "traceEvents"] if one["ph"] == "X")
    assert (lock["name"], lock["ts"], lock["dur"], lock["tid"]) == ("lock", 2000, 45000, 1)
    assert request["args"]["tags"] == {"id": "42"} and request["args"]["counters"] == cpu(3 * MS)
    assert request["args"]["cause"].endswith("lock, blocked")


def test_a_call_that_is_in_two_traces_is_one_slice():
    inner = trace("request/db", MS + 2, 46 * MS, calls=[call("request/db/lock", MS, 45 * MS)])
    events = events_of(lines(record(traces=[stalled(48), inner])))
    assert [(one["name"], one["tid"], "cause" in one["args"]) for one in events] == [
        ("request", 1, True), ("parse", 1, False), ("db", 1, True), ("lock", 1, False)]


def tight_traces():
    rng = random.Random(1)

    def fill(path, start, end):
        """Children that touch each other and both of their parent's ends."""
        cuts = sorted({start, end, *(rng.randrange(start, end) for _ in range(2))})
        return [one for a, b in zip(cuts, cuts[1:]) for one in [
            call(path, a, b - a), *(fill(path + "/x", a, b) if len(path) < 7 else [])]]

    traces = [trace("r", n * 987_654_321_987, 999_983, calls=fill("r/x", 0, 999_983))
              for n in range(20)]
    spans = [trace("s", n * 700, 1000, span=True,
                   calls=[call("s/io", at, 600, span=True) for at in (0, 200, 400)])
             for n in range(20)]
    return traces + spans


def test_slices_nest_on_every_track_in_floating_point():
    events = events_of(lines(record(traces=tight_traces())))
    assert len(events) == sum(1 + len(one["calls"]) for one in tight_traces())
    stacks = {}
    for event in sorted(events, key=lambda one: one["ts"]):
        stack = stacks.setdefault(event["tid"], [])
        while stack and stack[-1]["ts"] + stack[-1]["dur"] <= event["ts"]:
            stack.pop()
        assert not stack or event["ts"] + event["dur"] <= stack[-1]["ts"] + stack[-1]["dur"]
        if event["cat"] == "scope":
            assert (event["tid"], len(stack)) == (1, event["args"]["path"].count("›"))
        else:
            assert event["tid"] != 1 and [one["name"] for one in stack] in ([], ["s"])
        stack.append(event)
    assert len(stacks) <= 7


@pytest.mark.skipif(bool(SANITIZER), reason="the tests above have run the same code")
def test_speedscope_finds_every_track_and_nothing_to_complain_of(tmp_path):
    text, warnings = speedscope(tmp_path, lines(record(traces=tight_traces())))
    assert warnings == []
    assert "thread 1 (tid 1)20.00ms" in text and "spans 4" in text
    assert '20.00ms (>99%)20.00ms (>99%)x {"path":"r › x › x › x"}' in text  # Total and self.
