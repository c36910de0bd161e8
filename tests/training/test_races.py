"""Two gateways at once. Each has a scheduler of its own, and they share only the database."""

from functools import partial
from uuid import uuid4

import pytest

from episodes.doors.rest.requests import NewGroup
from tests import rows
from tests.races import neck_and_neck
from tests.training import trained
from training.curriculum import batches, playing, results, standings
from training.curriculum.models import Batch, Curriculum, Result
from training.curriculum.requests import NewResults, ReportedGroup
from training.curriculum.scheduling.scheduler import Scheduler

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def fresh(team, monkeypatch):
    """Gives the curriculum as a request finds it."""
    monkeypatch.setattr(standings, "_place", lambda curriculum: standings._Place(0))
    rows.release(team.writer)
    made = trained.curriculum(team.writer, environments=["acme/quiz"], batch_size=2)
    batches.of_step(made, 0)
    return Curriculum.objects.get


def report(curriculum, *rewards):
    task = Batch.objects.get(step=0).document.tasks[0].id
    return results.report(curriculum, NewResults(0, [ReportedGroup(task, list(rewards))])).accepted


def test_two_callers_get_one_batch(fresh):
    first, second = neck_and_neck(*(partial(batches.of_step, fresh(), 1) for _ in range(2)))
    assert (first.id, first.document) == (second.id, second.document)
    assert (fresh().steps, fresh().sealed) == (2, 2)
    assert sum(source.picks for source in fresh().sources.all()) == 4


def test_a_result_that_comes_twice_at_once_counts_once(fresh):
    assert sorted(neck_and_neck(*(partial(report, fresh(), 0, 1) for _ in range(2)))) == [0, 1]
    assert Batch.objects.get().groups == 1


def test_of_two_results_that_differ_one_is_refused(fresh):
    outcomes = neck_and_neck(*(partial(report, fresh(), reward) for reward in (0, 1)))
    assert {*outcomes} == {1, "result_differs"}


def test_a_result_that_comes_during_a_choice_is_heard_by_the_next(fresh, monkeypatch):
    choose, heard = Scheduler.choose, []

    def interrupted(scheduler, order):
        report(fresh(), 0, 1)
        return choose(scheduler, order)

    monkeypatch.setattr(Scheduler, "choose", interrupted)
    monkeypatch.setattr(Scheduler, "observe", lambda _, news: heard.append(len(news)))
    batches.of_step(fresh(), 1)
    assert heard == [0, 0]
    batches.of_step(fresh(), 2)  # By another gateway, which begins at step 0.
    assert heard[2:] == [0, 0, 1]


def test_a_played_group_that_two_collect_counts_once(team, fresh):
    pick = Batch.objects.get().document.tasks[0]
    task = {"split": pick.split, "index": pick.index}
    wanted = NewGroup("acme/quiz", **task, size=1, id=uuid4(), curriculum=fresh().id, step=0)
    playing.enrol(team.writer, wanted)
    rows.episode(team.writer, fresh().sources.first().release, group=wanted.id, **task)
    neck_and_neck(*(partial(playing.collect, fresh()) for _ in range(2)))
    assert Result.objects.count() == Batch.objects.get().groups == 1
