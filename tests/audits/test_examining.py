"""What an audit makes of a check that breaks off, and of a task that does not start."""

import asyncio
import math
import uuid
from types import SimpleNamespace

import pytest

from audits import examining, running
from audits.checks.base import Found
from audits.findings import Place, Report, Scope
from audits.standing import Standing
from episodes.quarantine import flags
from episodes.shapes import Fault
from rollyard import HubError
from tests import rows
from tests.audits.audited import finding, report

NO_SANDBOX = Fault("sandbox", "crash", "The episode's sandbox could not be made.")
BAD_PROMPT = Fault("environment", "bad_reset", "The prompt is 'Name the capital of Peru'.")


async def nothing(lab):
    return
    yield


@pytest.fixture
def examine(monkeypatch):
    """Run one check's methods on tasks whose starts end in these faults."""

    def run(*methods, starts=(None,), held_out=False):
        async def play(place, *how):
            record = SimpleNamespace(id=uuid.uuid4(), held_out=held_out)
            return SimpleNamespace(place=place, record=record, fault=starts[place.position])

        lab = SimpleNamespace(
            scope=Scope(),
            variant=SimpleNamespace(name="tiny"),
            bench=SimpleNamespace(secrets={"KEY": "hunter2-hunter2"}),
            places=[Place("train", index) for index in range(len(starts))],
            trials=[],
            play=play,
        )
        monkeypatch.setattr(examining, "CHECKS", {"stale-read": methods})
        examination = examining.Examination(lab, Report(), math.inf, keep=lambda trial: None)
        asyncio.run(examination.run(lambda *stage: asyncio.sleep(0)))
        return examination.report

    return run


def test_a_check_that_breaks_off_after_a_note_takes_no_graver_finding_back(examine):
    async def breaking(lab):
        yield Found("note", "It may be meant.", "Look at it.", [], 1)
        raise HubError(400, "refused", "It was given hunter2-hunter2.")

    broken = examine(breaking)
    (skip,) = broken.skipped
    assert (skip.broke_off, "hunter2" in skip.reason) == (True, False)

    standing = Standing().after(uuid.uuid4(), Scope(quick=True), report(finding("stale-read")))
    standing = standing.after(uuid.uuid4(), Scope(), broken)
    assert [entry.finding.severity for entry in standing.entries] == ["blocking"]


def test_a_sandbox_that_cannot_be_made_is_no_defect(examine):
    none = examine(nothing, starts=[NO_SANDBOX])
    assert (none.findings, none.passed, none.is_cut_short) == ([], [], True)

    (found,) = examine(nothing, starts=[NO_SANDBOX, BAD_PROMPT, None]).findings
    assert found.tasks == [Place("train", 1)]


@pytest.mark.parametrize("held_out", [True, False])
def test_a_finding_quotes_no_fault_of_a_held_out_task(examine, held_out):
    (found,) = examine(nothing, starts=[BAD_PROMPT], held_out=held_out).findings
    assert ("bad_reset" in found.detail, "Peru" in found.detail) == (True, not held_out)


def test_an_episode_that_a_person_flagged_is_not_taken_for_a_solution(team):
    release = rows.release(team.writer)
    hack = rows.episode(team.outsider, release, success=True)
    honest = rows.episode(team.outsider, release, says=["Looked.", "Done."], success=True)
    flags.flag(team.writer, hack, "It only closed the ticket.")
    assert running._successes(release, release.variants[0]) == {Place("train", 0): honest}
