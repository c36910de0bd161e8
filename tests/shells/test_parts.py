"""The parts of a sandbox that work with no hub."""

import asyncio
import json
import subprocess
import sys
import uuid

from django.db import InterfaceError

from episodes.shells.seating import Seating
from episodes.starting.seats import Seats
from sandboxes.forks import Forks
from sandboxes.runner import sandbox_api
from tests.hubs import ROOT

# In a process of its own, since it takes over SIGCHLD and reaps every child.
COMMANDS = """
import base64, json, sys
from sandboxes.runner.formats.shell.jobs import Jobs
variables, shell, commands = json.load(sys.stdin)
jobs = Jobs(variables, 60, 1000)
for command in commands:
    report = jobs.launch("job", base64.b64encode(command.encode()).decode(), shell, 60, None)
    while "return_code" not in report:
        report = jobs.follow("job")
    print(report["return_code"])
"""


def run(*commands, shell="/bin/bash", **variables):
    wanted = json.dumps([variables, str(shell), commands])
    program = [sys.executable, "-c", COMMANDS]
    return subprocess.run(program, input=wanted, capture_output=True, text=True, cwd=ROOT)


def test_a_missing_shell_is_a_fault_unless_a_command_removed_it(tmp_path):
    shell = tmp_path / "bash"
    absent = run("true", shell=shell)
    assert absent.stdout == "" and f"It has no {shell}." in absent.stderr
    shell.symlink_to("/bin/bash")
    assert run(f"/bin/rm {shell}", "true", shell=shell).stdout.split() == ["0", "126"]


def test_a_long_command_runs_whatever_the_path():
    assert run("exit 7 #" + "x" * 200_000, PATH="/nowhere").stdout == "7\n"


def test_large_results_are_not_all_kept(monkeypatch):
    monkeypatch.setattr(sandbox_api, "_works", works := {})
    for _ in range(16):
        list(sandbox_api._once(None, lambda token: {"output": "x" * 5_000_000}).body)
    assert len(works) < 4


def test_a_sandbox_that_is_taken_over_is_seated_while_the_database_is_away(monkeypatch):
    async def away(self):
        raise InterfaceError

    monkeypatch.setattr(Seating, "_find_player", away)
    forks, name = Forks(), uuid.uuid4().hex
    asyncio.run(Seating(Seats(forks, lambda work: None), 1).resume(name, None))
    assert forks.has(name)
