"""Counting between two code points. Each region of the scenarios takes a known number of faults."""

import platform
import re
import subprocess

import pytest
from harness import IS_ROOT, NOBODY, Result, as_root, environment, read_records, run
from sampled import sampled_ms

LINKED = "tests/observe/linked"
WRAPPED = "tests/observe/wrapped"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="counts x86's breakpoints")


def probe(scenario, probes, *args, program=LINKED, ordinary_user=True, **settings):
    return run(program, scenario, *args, probes=probes, ordinary_user=ordinary_user, **settings)


def assert_exact(result, name, calls, faults):
    assert (result.calls(name), result.counter(name, "page-faults")) == (calls, faults)
    assert {row["kind"] for row in result.rows(name)} == {"probe"}


def address_of(symbol):
    lines = subprocess.check_output(["nm", LINKED], text=True).splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.endswith(" " + symbol))


@pytest.mark.parametrize("points", [
    "mark_a..mark_b",
    "mark_a%return..mark_b@linked",
    "touch_pages..touch_pages%return",
    "touch_by_tail_call..touch_by_tail_call%return",
    "{mark_a:#x}..mark_b+0",
])
def test_200_regions_of_37_faults_are_exactly_that(points):
    result = probe("regions", "r=" + points.format(mark_a=address_of("mark_a")))
    assert_exact(result, "r", 200, 200 * 37)
    assert result.dropped("unpaired_probes") == 0 and not result.warnings


@pytest.mark.parametrize("program,pause_us", [(WRAPPED, 0), (LINKED, 500_000)])
def test_later_threads_are_probed_across_intervals(program, pause_us):
    result = probe("regions_on_threads", "r=mark_a..mark_b", pause_us, program=program,
                   interval="5ms" if pause_us == 0 else None)
    assert_exact(result, "r", 200, 200 * 37)


def test_short_threads_are_probed_or_the_report_says_how_many_were_not():
    wrapped = probe("thread_per_call", "r=mark_a..mark_a%return", program=WRAPPED)
    assert wrapped.calls("r") == 300 and "probe:r" not in wrapped.events

    report = probe("thread_per_call", "r=mark_a..mark_a%return", sinks="text").stderr
    assert re.search(r"probe:r: calls may be missing, as 300 threads .*link perfscope::threads",
                     " ".join(report.split()))


def test_the_librarys_own_threads_and_child_processes_are_not_taken_for_missed_threads():
    result = probe("flushes_and_a_child", "r=mark_a..mark_b")
    assert result.calls("r") == 5
    assert not any("probe:r" in record["events"] for record in result.records)


@as_root
def test_after_a_drop_from_root_new_threads_are_probed_with_their_switches():
    result = probe("sleeps_as_nobody", "r=mark_a..mark_b", program=WRAPPED, ordinary_user=False)
    assert result.calls("r") == 20 and "probe:r" not in result.events
    assert 20 <= result.counter("r", "context-switches") <= result.facts["switches"]


def test_probes_share_points_and_strays_are_counted():
    result = probe("regions", "in=mark_a..mark_b, out=mark_b..mark_a, lap=mark_c..mark_c")
    assert_exact(result, "in", 200, 200 * 37)
    assert_exact(result, "lap", 199, 199 * 37)
    assert (result.calls("out"), result.row("out")["open"]) == (199, 1)
    assert result.dropped("unpaired_probes") == 1


def test_recursion_nests_and_is_counted_once():
    assert_exact(probe("recursion", "r=descend..descend%return"), "r", 50, 50 * 3)


def test_an_exception_passes_through_a_return_probe():
    result = probe("exceptions", "r=touch_or_throw..touch_or_throw%return")
    assert result.facts["caught"] == 25
    assert_exact(result, "r", 75, 75 * 37)
    assert result.dropped("unpaired_probes") == 25


def test_a_cpp_function_is_named_by_its_parameters():
    name = "shapes::area(int, int)"
    assert probe("overloads", f"r={name}..{name}%return").calls("r") == 2


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_a_region_has_its_switches_and_its_time_off_the_cpu(ordinary_user):
    result = probe("sleeps", "r=mark_a..mark_b", ordinary_user=ordinary_user)
    assert 20 <= result.counter("r", "context-switches") < 100
    assert result.row("r")["wall_ns"]["total"] - result.counter("r", "task-clock") > 30e6


def test_samples_and_hits_share_a_ring_so_samples_carry_the_region():
    result = probe("spins", "r=mark_a..mark_b", sample_hz=1000)
    assert sampled_ms(result, "r", "spin_light") == pytest.approx(100, rel=0.25)
    assert sampled_ms(result, "", "spin_heavy") == pytest.approx(150, rel=0.25)
    assert sampled_ms(result, "r", "spin_heavy") == sampled_ms(result, "", "spin_light") == 0


def test_probes_are_set_again_after_the_host_closes_every_descriptor():
    result = probe("regions_after_closing_descriptors", "r=mark_a..mark_b")
    assert result.facts["kept"] == 3
    assert_exact(result, "r", 200, 200 * 37)
    assert "closed" in result.events["probe:r"]["reason"]


def test_hits_that_a_full_ring_loses_are_counted():
    result = run(LINKED, "undrained", 0, "r=mark_a..mark_b", events="page-faults:u",
                 limits="locked_pages=4")
    assert result.dropped("samples") > 0 and result.calls("r") > 0
    assert (2 * result.calls("r") + result.dropped("samples")
            + result.dropped("unpaired_probes")) == 800


FIVE_POINTS = "a=mark_a..mark_b,b=mark_c..descend,c=touch_pages..touch_pages%return"


@on_x86
def test_with_no_breakpoint_left_an_ordinary_user_is_told():
    result = probe("regions", FIVE_POINTS)
    assert_exact(result, "a", 200, 200 * 37)
    assert "no breakpoint left" in result.events["probe:c"]["reason"]
    assert "root" in result.events["probe:c"]["remedy"]


@as_root
def test_with_no_breakpoint_left_root_gets_uprobes():
    result = probe("regions", FIVE_POINTS, ordinary_user=False)
    for name in ("a", "c"):  # The first hit of a uprobe may map the page that it steps in.
        assert result.calls(name) == 200
        assert 0 <= result.counter(name, "page-faults") - 200 * 37 <= 2


@on_x86
@as_root
def test_a_uprobe_that_a_drop_from_root_rules_out_is_explained():
    result = probe("sleeps_as_nobody", FIVE_POINTS, program=WRAPPED, ordinary_user=False)
    status = result.events["probe:c"]
    assert "given up the privilege" in status["reason"] and "CAP_SYS_ADMIN" in status["remedy"]


@as_root
def test_tracepoints_are_points(tmp_path):
    log = tmp_path / "log.jsonl"
    call = "tracepoint:syscalls:sys_{}_clock_nanosleep"
    probes = f"r={call.format('enter')}..{call.format('exit')}"
    script = f"mount -t tracefs none /sys/kernel/tracing; exec {LINKED} sleeps"
    process = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, check=True,
                             env=environment(sinks=f"jsonl:{log}", probes=probes))
    result = Result(process, read_records(log))
    assert result.calls("r") == 20, result.stderr
    assert result.row("r")["wall_ns"]["min"] >= 1.9e6


def is_open_to_all(path):
    """Whether an ordinary user can read it."""
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
    return subprocess.run(["test", "-r", path], **nobody).returncode == 0


NO_PRIVILEGE = ("a point in the kernel needs privilege", "run as root, or grant CAP_PERFMON")
TRACEPOINT_REFUSAL = (NO_PRIVILEGE if is_open_to_all("/sys/kernel/tracing/events/sched") else
                      ("is not mounted or not readable", "run as root, after `mount -t tracefs"))
KPROBE_REFUSAL = (NO_PRIVILEGE if is_open_to_all("/sys/bus/event_source/devices/kprobe") else
                  ("this kernel has no kprobes", "a kernel with CONFIG_KPROBE_EVENTS"))


@pytest.mark.parametrize("points,cause,remedy", [
    ("spin_lihgt..mark_b", "no loaded module has a function 'spin_lihgt'", "'spin_light'"),
    ("area..mark_b", "ambiguous", "_ZN6shapes4areaEii@linked"),
    ("mark_a@libnone..mark_b", "no module called 'libnone'", "ldd"),
    ("mark_a..descend+0x7fff", "no instruction", "nearest"),
    ("0x7fffffff..mark_b", "no code at 0x7fffffff", "objdump"),
    ("leave_by_library..leave_by_library%return", "tail call", "leave_by_library+0x"),
    ("mark_a..touch_by_tail_call%return", "tail call", "same function"),
    ("mark_a.._start@linked%return", "no return instruction", "another function"),
    ("memcpy@libc..mark_b", "selects one of several", "caller"),
    ("tracepoint:sched:sched_switch..mark_b", *TRACEPOINT_REFUSAL),
    ("kprobe:do_exit..mark_b", *KPROBE_REFUSAL),
])
def test_a_probe_that_cannot_be_set_is_explained_and_the_others_work(points, cause, remedy):
    result = probe("regions", f"bad={points},good=mark_a..mark_b")
    status = result.events["probe:bad"]
    assert status["status"] == "unavailable"
    assert cause in status["reason"] and remedy in status["remedy"]
    assert result.warnings == [
        f"perfscope: PERFSCOPE_PROBES: 'bad': {status['reason']}; {status['remedy']}"]
    assert result.paths == {"good"} and result.calls("good") == 200


@pytest.mark.parametrize("text", ["mark_a", "r=mark_a", "=a..b", "r=..b", "r=a..b%ret",
                                  "r=tracepoint:x..b", "good=a..b"])
def test_a_malformed_probe_is_quoted(text):
    result = probe("regions", f"good=mark_a..mark_b,{text}")
    assert len(result.warnings) == 1 and f"'{text}'" in result.warnings[0]
    assert result.calls("good") == 200


def test_configure_sets_probes_and_names_those_that_it_cannot():
    assert run(LINKED, "configured_probe", "r=spin_light..spin_light%return").calls("r") == 1
    assert "'nowhere'" in run(LINKED, "configured_probe", "r=nowhere..mark_b").stdout


@on_x86
@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "libstdc++.so.6"])
def test_instructions_are_decoded_as_objdump_does(library):
    path = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
    listing = subprocess.check_output(["objdump", "-d", "--insn-width=15", path], text=True)
    theirs = {address: (len(code.split()), text) for address, code, text
              in re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", listing, re.M)}
    ours = subprocess.check_output(["tests/observe/decode", path], text=True).splitlines()
    assert len(ours) > 10000
    for address, size, kind, target in map(str.split, ours):
        if address not in theirs:  # objdump joins FWAIT to the next instruction.
            assert "f" in theirs[f"{int(address, 16) - 1:x}"][1]
            continue
        their_size, text = theirs[address]
        assert int(size) == their_size or (size == "1" and text.startswith("f")), (address, text)
        assert (kind == "1") == bool(re.match(r"(repz |bnd )?ret", text)), (address, text)
        jump = re.match(r"(?:bnd )?j(?!rcxz|ecxz)\S+ +([0-9a-f]+) ", text)
        assert (target if kind == "2" else None) == (jump and jump[1]), (address, text)
