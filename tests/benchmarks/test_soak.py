"""The soak still runs, and finds nothing."""

import subprocess
import sys

import pytest

from tests.hubs import ROOT


@pytest.mark.thorough
def test_a_short_soak_kills_every_kind_of_process_and_finds_no_breach(isolation):
    command = [sys.executable, "-m", "benchmarks.soak", "--steps", "1500", "--players", "8"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    (killed,) = (line for line in result.stdout.splitlines() if line.startswith("Killed"))
    for role in ("gateway", "job worker", "sandbox worker", "scheduler", "template", "episode"):
        assert role in killed
