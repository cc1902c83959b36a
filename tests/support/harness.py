"""Runs programs as their users would, and reads what they leave behind."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

SANITIZER = os.environ.get("SANITIZER", "")
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
DEV_CACHE = os.environ.get("DEV_CACHE", pwd.getpwuid(os.getuid()).pw_dir + "/.cache/perfscope")
# The whole suite is running as in a default container.
PERF_IS_REFUSED = "PERF_IS_REFUSED" in os.environ
as_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
needs_perf = pytest.mark.skipif(PERF_IS_REFUSED, reason="it is about perf_event itself")


def strict_json(text):
    """Parses UTF-8 JSON, refusing NaN, Infinity and repeated keys."""
    def refuse(constant):
        raise ValueError(f"not JSON: {constant}")

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"repeated key in {pairs}"
        return dict(pairs)

    if isinstance(text, bytes):
        text = text.decode("utf-8")
    return json.loads(text, parse_constant=refuse, object_pairs_hook=unique)


def read_records(path):
    path = Path(path)
    return [strict_json(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def environment(**settings):
    """A clean environment: events="none" is PERFSCOPE_EVENTS=none; upper-case keys go as given."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PERFSCOPE", "NO_COLOR"))}
    for key, value in settings.items():
        if value is not None:
            env[key if key.isupper() else "PERFSCOPE_" + key.upper()] = str(value)
    return env


class Result:
    """A finished process and its jsonl records. Paths are written "outer/inner"."""

    def __init__(self, process, records):
        self.code = process.returncode
        self.stdout = process.stdout.decode(errors="replace")
        self.stderr = process.stderr.decode(errors="replace")
        self.records = records

    @property
    def facts(self):
        """The numbers that the program printed as NAME=VALUE lines."""
        pairs = (line.split("=", 1) for line in self.stdout.splitlines() if "=" in line)
        return {name: float(value) for name, value in pairs}

    @property
    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("perfscope:")]

    @property
    def events(self):
        return self.records[-1]["events"]

    @property
    def all_rows(self):
        return [row for record in self.records for row in record["scopes"]]

    @property
    def paths(self):
        return {"/".join(row["path"]) for row in self.all_rows}

    def rows(self, path):
        return [row for row in self.all_rows if "/".join(row["path"]) == path]

    def row(self, path):
        rows = self.rows(path)
        assert len(rows) == 1, f"{len(rows)} rows for {path} among {sorted(self.paths)[:20]}"
        return rows[0]

    def calls(self, path):
        return sum(row["calls"] for row in self.rows(path))

    def counter(self, path, event, field="total"):
        """One field of a counter, summed over the intervals. It must be in at least one."""
        counters = [row["counters"].get(event, {}) for row in self.rows(path)]
        values = [counter[field] for counter in counters if field in counter]
        assert values, f"no {field} of {event} in {path}: {counters[:3]}"
        return sum(values)

    def dropped(self, cause):
        return sum(record["dropped"].get(cause, 0) for record in self.records)


def run(program, *args, code=0, ordinary_user=False, timeout=120, stderr=subprocess.PIPE,
        **settings):
    """Runs a program in a new folder, with a jsonl sink unless `sinks` says otherwise."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        program = os.path.abspath(program)
        log = Path(folder, "profile.jsonl")
        settings.setdefault("sinks", f"jsonl:{log}")
        identity = {}
        if ordinary_user and IS_ROOT:
            os.chown(folder, NOBODY, NOBODY)
            program = shutil.copy(program, folder)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        process = subprocess.run([program, *map(str, args)], env=environment(**settings),
                                 cwd=folder, stdout=subprocess.PIPE, stderr=stderr,
                                 timeout=timeout, **identity)
        process.stderr = process.stderr or b""
        result = Result(process, read_records(log))
    assert result.code == code, f"exit code {result.code}\n{result.stdout}\n{result.stderr}"
    return result
