"""Reports and diffs leave out the library's own time, and say where that was most of a row."""

import csv
import io
import re

import pytest
from command import lines, perfscope, record, row
from harness import strict_json


def own(total, self_ns=None):
    return {"total": total, "self": total if self_ns is None else self_ns}


LOG = lines(record(row("few", [120_000], own_ns=own(20)),
                   row("many", [250_000], self_ns=140_000, own_ns=own(210_000, 130_000)),
                   row("many/tiny", [11] * 10_000, own_ns=own(80_000)),
                   overhead_ns=210_020, cpu_ns=420_040))


def report(*options):
    return perfscope("report", "-", *options, stdin=LOG).stdout.decode()


def test_the_table_ranks_by_the_programs_own_time():
    text = report()
    assert re.search(r"^few +1 +120 µs +120 µs +75\.0%.*\nmany +1 +\*40\.0 µs +10\.0 µs +25\.0%",
                     text, re.M), text
    words = " ".join(text.split())
    assert "* too small to time" in words and "PERFSCOPE_FILTER" in words
    assert "about 210 µs of CPU time, 50.0% of all that the process used" in words
    assert "up to" not in words


def test_overhead_that_the_cpu_hid_gives_an_upper_bound_when_it_matters():
    def words(hidden_ns):
        one = record(row("a", [1000], own_ns=own(20)), overhead_ns=30_000, cpu_ns=300_000,
                     hidden_overhead_ns=hidden_ns)
        return " ".join(perfscope("report", "-", stdin=lines(one)).stdout.decode().split())

    assert "about 30.0 µs of CPU time, 10.0% of all" in words(90_000)
    assert "own work, it is up to 120 µs, 40.0%" in words(90_000)
    assert "up to" not in words(9_000)


def test_stacks_are_net_and_data_formats_keep_both():
    assert report("--format", "folded") == "few 119980\nmany 10000\nmany;tiny 30000\n"
    table = list(csv.DictReader(io.StringIO(report("--format", "csv"))))
    assert [(line["path"], line["total_ns"], line["own_total_ns"]) for line in table] == [
        ("few", "120000", "20"), ("many", "250000", "210000"), ("many/tiny", "110000", "80000")]
    assert strict_json(report("--format", "json"))["scopes"][1]["wall_ns"]["total"] == 250_000


def diff(tmp_path, old, new, *options, code=0):
    for name, one in [("old", old), ("new", new)]:
        (tmp_path / name).write_bytes(lines(record(one, run=name)))
    return perfscope("diff", tmp_path / "old", tmp_path / "new", "--fail-above", "5%", *options,
                     code=code).stdout.decode()


def test_adding_child_scopes_is_no_regression_but_adding_work_is(tmp_path):
    before = row("a", [1000], own_ns=own(10))
    # The price of the new children is a tenth too low.
    assert "no regression" in diff(tmp_path, before, row("a", [3200], own_ns=own(2010)))
    assert "worse: a +" in diff(tmp_path, before, row("a", [4200], own_ns=own(2010)), code=1)


@pytest.mark.parametrize("calls, running_ns", [(1, 1000), (1000, 1000), (1, 50)],
                         ids=["all read", "one call read", "multiplexed"])
def test_beside_an_older_log_both_sides_include_the_librarys_time(tmp_path, calls, running_ns):
    old = row("a", [1000] * calls, counters={"instructions": 500 * calls})
    counter = {"total": 300 * calls, "self": 300 * calls, "eligible": calls, "measured": 1,
               "enabled_ns": 1000, "running_ns": running_ns, "own": 200 * running_ns // 1000}
    new = row("a", [1000] * calls, counters={"instructions": counter}, own_ns=own(600 * calls))
    text = " ".join(diff(tmp_path, old, new).split())
    assert "+0.0%" in text and "older perfscope" in text
    refused = perfscope("diff", tmp_path / "old", tmp_path / "new", "--metric", "instructions",
                        code=2)
    assert "older perfscope" in refused.stderr
