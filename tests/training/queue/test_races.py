"""With TEST_POSTGRES=1 these run on PostgreSQL, where transactions really overlap."""

from functools import partial

import pytest
from django.db import IntegrityError

from accounts import quotas
from jobs.models import Job
from nodes import presence
from tests.races import neck_and_neck, together
from tests.training.queue import yard
from training.runs.models import Hold, Placement, Run
from training.runs.queue import placing, scheduler, steering, workers

pytestmark = pytest.mark.django_db(transaction=True)


def admitting(run, **found):
    """As a scheduler that decided on this from what it read a moment ago."""
    return partial(placing.admit, Run.objects.get(id=run.id), found, workers.available())


def test_the_database_refuses_a_second_hold_on_a_device(team):
    yard.worker()
    yard.standing(yard.run(team.writer))
    with pytest.raises(IntegrityError):
        Hold.objects.create(device="one/cpu/0", placement=Placement.objects.get())


def test_of_two_schedulers_that_chose_the_same_devices_one_loses_and_leaves_nothing(team):
    yard.worker("a"), yard.worker("b")
    first, second = yard.run(team.writer, nodes=2), yard.run(team.outsider, nodes=2)
    won = neck_and_neck(
        admitting(first, a=["a/cpu/0"], b=["b/cpu/0"]),
        admitting(second, b=["b/cpu/0"], a=["a/cpu/0"]),
    )
    assert sorted(won) == [False, True]
    assert [len(yard.nodes(run)) for run in (first, second)] == [2 * each for each in won]
    assert Job.objects.filter(kind="training").claimable().count() == 2


@pytest.mark.parametrize("limit", ["the run", "the quota"])
def test_two_schedulers_neither_place_a_run_twice_nor_overdraw_a_quota(team, limit):
    yard.worker("a"), yard.worker("b")
    first = second = yard.run(team.writer)
    if limit == "the quota":
        quotas.set_devices(team.writer.owner, 1)
        second = yard.run(team.writer)
    won = neck_and_neck(admitting(first, a=["a/cpu/0"]), admitting(second, b=["b/cpu/0"]))
    assert (sorted(won), len(yard.held())) == ([False, True], 1)


def test_a_run_that_is_paused_as_it_is_admitted_cannot_be_claimed(team):
    yard.worker()
    run = yard.run(team.writer)
    neck_and_neck(admitting(run, one=["one/cpu/0"]), partial(steering.pause, team.writer, run))
    assert not Job.objects.claimable().exists()
    assert (yard.standing(run), yard.held()) == ("writer paused it.", [])


def test_a_claim_that_races_its_withdrawal_keeps_its_device_or_fails(team):
    yard.worker()
    yard.standing(run := yard.run(team.writer))
    presence.set_draining("one", True)
    stale = Placement.objects.get()
    lease, _ = together(partial(yard.claim_placed, stale), scheduler.schedule)
    assert len(yard.held()) == bool(lease) == (yard.status(run) == "running")


def test_racing_schedulers_fill_the_workers_exactly(team):
    yard.worker("a", gpus=4), yard.worker("b", gpus=4)
    runs = [yard.run(user, gpus=1) for user in team[1:] for _ in range(3)]
    together(*[scheduler.schedule] * 4)
    scheduler.schedule()
    assert len(yard.held()) == Job.objects.filter(kind="training").claimable().count() == 8
    assert sorted(len(yard.nodes(run)) for run in runs) == [0] * 4 + [1] * 8
