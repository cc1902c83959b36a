"""The tree stays right, and bounded, however scopes end."""

import pytest
from harness import SANITIZER, run

PROGRAM = "tests/process/scenarios"
switches_stacks = pytest.mark.skipif(
    bool(SANITIZER), reason="the sanitizers do not follow swapcontext without annotations")


def calls(result):
    return {path: result.calls(path) for path in result.paths}


def test_an_exception_ends_the_scopes_that_it_passes():
    assert calls(run(PROGRAM, "exception")) == {
        "outer": 1, "outer/a": 1, "outer/a/b": 1, "outer/later": 1}


@pytest.mark.skipif(SANITIZER == "asan", reason="ASan leaves a cancelled thread's stack poisoned")
def test_the_library_is_no_cancellation_point_and_cancellation_ends_scopes():
    assert calls(run(PROGRAM, "cancellation", events="default,faults:u")) == {
        "cancelled": 1, "cancelled/later": 2}


@pytest.mark.parametrize("then", ["sibling", "deeper"])
def test_after_a_longjmp_later_scopes_have_the_right_parent(then):
    result = run(PROGRAM, "longjmp", then)
    assert calls(result) == {
        "outer": 2, "outer/later": 20, "later": 1, "outer/left/finished": 20,
        "outer/left/left/finished": 20, "outer/left/left/left/finished": 20}
    assert result.dropped("unbalanced") == 60
    assert sum(row["wall_ns"]["self"] for row in result.all_rows) == sum(
        result.row(path)["wall_ns"]["total"] for path in ["outer", "later"])


def test_a_loop_of_longjmps_does_not_deepen_the_tree():
    result = run(PROGRAM, "longjmp", "again")
    assert calls(result) == {"outer": 2, "outer/left/finished": 20, "later": 1}
    assert result.dropped("unbalanced") == 20


def test_ending_out_of_order_gives_up_only_the_inner_scope():
    result = run(PROGRAM, "out_of_order")
    assert calls(result) == {"first": 1, "later": 2} and result.dropped("unbalanced") == 1


def test_a_scope_ended_on_another_thread_is_tallied_once():
    result = run(PROGRAM, "ended_on_another_thread")
    assert calls(result) == {"travelling": 5, "later": 10}
    assert result.dropped("unbalanced") == 10 and result.row("travelling")["open"] == 0


@switches_stacks
def test_fibres_that_move_interleave_or_vanish_are_tallied_as_unbalanced():
    result = run(PROGRAM, "fibres")
    assert calls(result) == {
        "scheduler": 1, "scheduler/later": 1, "scheduler/after a move": 1,
        "scheduler/after a free": 1}
    assert list(result.records[0]["suspended_scopes"]) == ["fibre"]
    assert result.dropped("unbalanced") == 1, "from then on it is silenced"


def test_while_the_switch_flips_a_call_is_recorded_wholly_or_not_at_all():
    result = run(PROGRAM, "toggling")
    assert {"outer", "outer/inner"} <= result.paths <= {"outer", "outer/inner", "inner"}
    for row in result.all_rows:
        bytes_each, items_each = (2, 0) if row["path"] == ["outer"] else (1000, 1)
        assert (row["bytes"], row["items"], row["open"]) == (
            bytes_each * row["calls"], items_each * row["calls"], 0)
    assert result.dropped("unbalanced") == 0


def test_a_switch_that_spoils_every_calibration_leaves_the_program_its_time():
    assert run(PROGRAM, "toggling_fast").row("step")["calls"] > 30_000, "it is on for half of them"


def test_a_scope_goes_by_the_switch_at_its_entry():
    result = run(PROGRAM, "switched_off_inside_a_scope")
    assert calls(result) == {"outer": 1, "outer/later": 1} and result.row("outer")["bytes"] == 1


@pytest.mark.parametrize("kind", ["direct", "mutual"])
def test_deep_recursion_is_bounded_and_its_time_counted_once(kind):
    depth = 10_000 if SANITIZER == "tsan" else 100_000
    result = run(PROGRAM, "recursion", depth, kind)
    rows = result.all_rows
    assert len(rows) == 257 and sum(row["calls"] for row in rows) == depth
    overflow, = [row for row in rows if row["kind"] == "overflow"]
    assert overflow["calls"] == result.dropped("paths") == result.dropped("too_deep") == depth - 256
    assert sum(row["wall_ns"]["self"] for row in rows) == result.row("ping")["wall_ns"]["total"]
    assert overflow["wall_ns"]["total"] >= 20_000_000


def test_the_depth_limit_is_adjustable():
    assert len(run(PROGRAM, "recursion", 400, "direct", limits="depth=400").paths) == 400


def test_names_past_the_limit_go_to_one_overflow_entry():
    names = 20_000 if SANITIZER else 1_000_000
    result = run(PROGRAM, "many_names", names, limits="paths=1000")
    overflow = result.row("outer/(overflow)")
    assert overflow["kind"] == "overflow" and len(result.paths) == 1001
    assert overflow["calls"] == overflow["bytes"] == result.dropped("paths") == names - 999
    assert SANITIZER or result.facts["growth_kib"] < 4096


def test_a_huge_name_overflows_and_no_users_name_collides_with_that():
    result = run(PROGRAM, "huge_name")
    assert [(row["path"], row["kind"], row["calls"]) for row in result.all_rows] == [
        (["(overflow)"], "scope", 1), (["(overflow)"], "overflow", 2)]
    assert result.dropped("name_too_long") == 2
    assert len(run(PROGRAM, "huge_name", limits="name_bytes=1048576").paths) == 3


def test_a_handler_on_its_own_stack_leaves_the_scopes_that_it_interrupts_alive():
    result = run(PROGRAM, "handler_on_its_own_stack")
    assert (result.calls("interrupted"), result.calls("interrupted/handler")) == (1, 1)
    assert result.dropped("unbalanced") == 0
