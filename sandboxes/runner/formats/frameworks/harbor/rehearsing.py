"""Try a task out in its build, to refuse what would score every agent 0, and to learn its ways."""

import dataclasses
from typing import NamedTuple

from ....faults import Mistake
from ....wire import Json
from .archives import Archive
from .tasks import SOLVE, Task
from .trials import Trial
from .workstations import ROOT, Line, Workstation

SOLUTION = "/solution"
PAUSES = 0, 0.5, 1.5
# Succeeds if any process lives, other than the container's first and its own session's.
_ANY_RUNNING = r"""
read -r own < /proc/$$/stat; set -- ${own##*) }; own=$4
for file in /proc/[0-9]*/stat; do
  [ "$file" != /proc/1/stat ] && read -r line < "$file" || continue
  set -- ${line##*) }
  [ "$1" != Z ] && [ "$4" != "$own" ] && exit 0
done
exit 1
"""


class Rehearsal(NamedTuple):
    findings: Json  # Which each episode of the task is given.
    verdict: str


def rehearse(task: Task, reward_key: str, line: Line) -> Rehearsal:
    """Raises `Mistake` for a task that does not work here."""
    trial = Trial(task, reward_key, line)
    trial.station.require("true", trial.stage.agent, "A command of the agent's user")
    return _solve(trial) if task.is_solved else _try_tests(trial)


def _solve(trial: Trial) -> Rehearsal:
    serves, said = False, ""
    while not trial.is_over:
        said = _run_solution(trial)
        serves |= not trial.stage.apart and _runs_anything(trial.station)
        trial.station.findings["is_quiet"] = not serves  # So it is graded as an episode will be.
        trial.submit()
    if (reward := trial.result()[0]) <= 0:
        error = Mistake(f"Its own solution earns {reward:g} here, so an agent would earn no more.")
        error.evidence = f"{said}\n{trial.tests_output}"
        raise error
    findings = {"is_quiet": not serves, "works_offline": not trial.tests_were_online}
    warning = " It leaves processes running, so an agent's are not stopped for the tests." * serves
    return Rehearsal(findings, f"Its solution earns {reward:g}.{warning}")


def _try_tests(trial: Trial) -> Rehearsal:
    trial.grade()
    return Rehearsal(
        {}, "Warning: it has no solution, so nothing shows that it can be passed here."
    )


def _run_solution(trial: Trial) -> str:
    stage, archive = trial.stage, Archive()
    assert stage.solution
    archive.add_tree(stage.solution, SOLUTION, script=SOLVE)
    trial.station.unpack(archive)
    variables = {"DEBIAN_FRONTEND": "noninteractive"} | trial.task.solving.variables()
    solver = dataclasses.replace(stage.agent, variables=variables)
    log = "/logs/agent/oracle.txt"
    return trial.station.run(f"({SOLUTION}/{SOLVE}) > {log} 2>&1; cat {log}", solver).output


def _runs_anything(station: Workstation) -> bool:
    """Asked again and again, since a command's own helpers outlast it by a moment."""
    for seconds in PAUSES:
        station.pause(seconds)
        if station.run(_ANY_RUNNING, ROOT).status:
            return False
    return True
