"""How often perfscope diff is wrong, with five runs a side, and what it says of real slowdowns.

The rates that must hold are checked on seeded noise, which no busy machine can change. To measure
them on real runs of this machine, give the number of trials:

    bazel test //tests/cli:diff_rates_test --test_env=DIFF_TRIALS=200 --test_arg=-s \
        --test_output=all --test_timeout=1000
"""

import os
import random

import pytest
from command import lines, perfscope, record, row
from harness import strict_json
from puppeteer import Puppet

TRIALS = int(os.environ.get("DIFF_TRIALS", 0))


def verdicts(folder):
    result = perfscope("diff", folder / "old", folder / "new", "--format", "json")
    return {"/".join(one["path"]): one for one in strict_json(result.stdout)["scopes"]}


def worse(found):
    return [path for path, one in found.items() if one["verdict"] == "worse"]


@pytest.mark.parametrize("slowdown", [1.0, 1.5])
def test_both_errors_are_rarer_than_1_in_20_on_seeded_noise(tmp_path, slowdown):
    """Ten paths, with 4% of noise for a run, 4% more for a path, and rare stalls off the CPU."""
    rng = random.Random(slowdown)

    def run(name, factor):
        mood = rng.lognormvariate(0, 0.04)
        rows = []
        for path in range(10):
            cpu = round(1e6 * mood * rng.lognormvariate(0, 0.04) * (factor if path == 0 else 1))
            stall = rng.randrange(2 * 10**6) if rng.random() < 0.05 else 0
            rows.append(row(f"p{path}", [cpu + stall], counters={"task-clock": cpu}))
        return record(*rows, run=name)

    right = 0
    for _ in range(300):
        for side, factor in (("old", 1), ("new", slowdown)):
            (tmp_path / side).write_bytes(lines(*(run(f"r{n}", factor) for n in range(5))))
        found = worse(verdicts(tmp_path))
        right += "p0" in found if slowdown > 1 else not found
    print(f"seeded noise, slowdown {slowdown}: right in {right} of 300")
    assert right >= 300 * 19 / 20


def real_trial(folder, **new_amounts):
    """Five runs a side, taking turns, of a program with six paths."""
    amounts = {"spin": 100_000, "touch": 100, "sleep": 1000}
    for side in ("old", "new"):
        (folder / side).unlink(missing_ok=True)
    for side in ("old", "new") * 5:
        with Puppet(folder, sinks=f"jsonl:{side}") as puppet:
            for kind, amount in {**amounts, **(new_amounts if side == "new" else {})}.items():
                puppet.call(f"{kind} stage", kind, times=20, work=f"{kind} {amount}")
    return verdicts(folder)


@pytest.mark.parametrize("kind, amount, cause", [
    ("spin", 1_000_000, ("task-clock", "instructions")), ("touch", 1000, ("page-faults",)),
    ("sleep", 20_000, ("off-cpu",))])
def test_a_real_slowdown_is_caught_and_explained(tmp_path, kind, amount, cause):
    found = real_trial(tmp_path, **{kind: amount})[f"{kind} stage/{kind}"]
    assert found["verdict"] == "worse" and found["causes"][0]["name"] in cause


if TRIALS:
    @pytest.mark.parametrize("planted", [{}, {"spin": 150_000}, {"touch": 150}, {"sleep": 1530}])
    def test_both_errors_are_rarer_than_1_in_20_on_real_runs(tmp_path, planted):
        right = 0
        for _ in range(TRIALS):
            found = worse(real_trial(tmp_path, **planted))
            caught = any(kind in path for kind in planted for path in found)
            right += caught if planted else not found
        print(f"real runs, planted {planted}: right in {right} of {TRIALS}")
        assert right >= TRIALS * 19 / 20
