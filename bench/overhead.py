"""Compares the reported overhead with the true one: the CPU time that the library adds.

usage: overhead.py [RUNS], in a checkout that ./dev bench has built. Uprobes need root.
"""

import json
import os
import subprocess
import sys

SCOPED = "bazel-bin/bench/scoped_program"
OBSERVED = "bazel-bin/tests/observe/wrapped"
SPARE = "x=mark_c..descend,y=touch_pages..throw_if,"  # These take all four breakpoints.
CASES = [
    ("breakpoints", "empty_regions 30000", {"PROBES": "r=mark_a..mark_b"}),
    ("uprobes", "empty_regions 30000", {"PROBES": SPARE + "r=mark_a..mark_b"}),
    ("10 kHz", "steps 20000", {"SAMPLE_HZ": "10000"}),
    ("25 kHz", "steps 20000", {"SAMPLE_HZ": "25000"}),
    ("switches at 1 kHz", "ping_pong 50000", {"SAMPLE_HZ": "1000"}),
    ("short threads at 1 kHz", "brief_threads 2000", {"SAMPLE_HZ": "1000"}),
]


def run(program: str, scenario: str, settings: dict[str, str]) -> tuple[float, int, int]:
    """The program's CPU time, its reported overhead and the hidden part, in nanoseconds."""
    env = {"PERFSCOPE_" + name: value for name, value in settings.items()}
    with subprocess.Popen([program, *scenario.split()], env={**env, "PERFSCOPE_SINKS": "jsonl"},
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        lines = process.stderr.read().splitlines()
        usage = os.wait4(process.pid, 0)[2]
    records = [json.loads(line) for line in lines if line.startswith(b"{")]
    return (1e9 * (usage.ru_utime + usage.ru_stime), sum(one["overhead_ns"] for one in records),
            sum(one.get("hidden_overhead_ns", 0) for one in records))


def compare(name: str, scenario: str, plain_program: str, program: str,
            settings: dict[str, str]) -> None:
    plain_runs = []
    runs = []
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 7):
        plain_runs.append(run(plain_program, scenario, {})[0])
        runs.append(run(program, scenario, settings))
    # A noisy neighbour only ever adds time, so the best runs are the ones to compare.
    plain, (observed, reported, hidden) = min(plain_runs), min(runs)
    added = observed - plain
    print(f"{name:24} {observed / plain:7.2f} times the CPU time;",
          f"reported / true overhead: {reported / added:.2f},",
          f"up to {(reported + hidden) / added:.2f}")


# On several CPUs, the cost of waking a thread varies by more than the library's.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for scenario in "tiny short small between hashes sums texts lookups".split():
    compare(scenario, scenario, SCOPED + "_unprofiled", SCOPED, {})
    compare(scenario + ", hot", scenario, SCOPED + "_unprofiled", SCOPED, {"TIMING": "budget"})
for scenario in "few_small ping_pong threads".split():
    compare(scenario, scenario, SCOPED + "_unprofiled", SCOPED, {})
compare("few_small, no budget", "few_small", SCOPED + "_unprofiled", SCOPED, {"BUDGET": "off"})
for name, scenario, settings in CASES:
    compare(name, scenario, OBSERVED, OBSERVED, settings)

for threads in (1, 2000):
    idle = subprocess.check_output([OBSERVED, "idle_threads", str(threads)], text=True, env={
        "PERFSCOPE_SAMPLE_HZ": "99", "PERFSCOPE_SINKS": "jsonl:/dev/null"})
    print(f"{threads} idle threads at 99 Hz: {float(idle.split('=')[1]):.2f}% of a core")
