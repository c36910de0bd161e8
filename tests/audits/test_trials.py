"""Whom an audit blames for an episode that does not start."""

import asyncio
from types import SimpleNamespace

import pytest

from audits.lab.trials import Probe, Trial
from episodes import runners
from episodes.shapes import Task
from episodes.starting import setups
from sandboxes.forks import Exit
from sandboxes.runner.wire import COULD_NOT_START
from tests import rows


@pytest.fixture
def begin(team):
    """Begin a trial whose process ends at once, with this status."""
    release = rows.release(team.writer)
    record = rows.episode(team.outsider, release)

    def run(status):
        async def fork(*how, watch):
            raise runners.Faulted(runners._crash(Exit(status, False)))

        trial = Trial(record, SimpleNamespace(release=release, fork=fork), None, Probe(), 0)
        asyncio.run(trial.begin(setups.prepare(record.id, Task({}, "train", 0), {}, {}, {})))
        return trial

    return run


def test_a_sandbox_that_was_never_made_gives_no_trial_to_blame(begin):
    with pytest.raises(runners.Faulted, match="could not be made"):
        begin(COULD_NOT_START)


def test_a_process_that_exits_by_itself_is_the_releases_fault(begin):
    assert begin(1).fault.source == "environment"
