"""What the tests of outside projects share."""

import os
import subprocess
from pathlib import Path

from harness import run

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["DEV_CACHE"])


def sh(*command, cwd=None, **environment):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env={**os.environ, **environment},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def assert_profiles(program, **environment):
    result = run(program, **environment)
    assert result.calls("consumer") == 3 and result.counter("consumer", "page-faults") >= 256
    assert result.stdout == "perfscope 0.1.0\n"
