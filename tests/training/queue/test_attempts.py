from datetime import timedelta

import pytest
from django.test import override_settings
from django.utils import timezone

from accounts.models import Notification
from environments.models import Release
from episodes.health import pausing
from jobs import lifecycle
from jobs.leases import LeaseLost
from jobs.lifecycle import JobFailed, JobInterrupted
from jobs.models import Job
from nodes import presence
from nodes.models import Node
from rollyard import HubError
from tests import rows
from tests.training.queue import yard
from training.runs.models import Run
from training.runs.queue import attempts, states, steering

STOPPING = "The processes of its last attempt have to end first."


@pytest.fixture
def run(team):
    """It has the slot of the only worker, which has not claimed it yet."""
    yard.worker()
    made = yard.run(team.writer, team.organisation)
    assert yard.standing(made) == ["one"]
    return made


@pytest.fixture
def spread(team):
    yard.worker("one", gpus=2), yard.worker("two", gpus=4)
    made = yard.run(team.writer, gpus=2, nodes=2)
    assert yard.standing(made) == ["one", "two"]
    return made


def fail(attempt):
    raise JobFailed("Connection reset.")


def test_a_run_that_is_training_pauses_in_its_own_time_and_frees_its_devices(team, run):
    def train(attempt):
        steering.pause(team.owner, run)
        assert (states.status(run), yard.standing(run)) == ("running", ["one"])
        assert states.waiting(run).startswith("It pauses once")
        yard.pause_when_due(attempt)

    assert yard.work(run, train).status == "paused"
    assert (yard.standing(run), yard.held()) == ("owner paused it.", [])
    steering.resume(team.writer, run)
    assert yard.standing(run) == ["one"]
    assert yard.work(run).status == "succeeded"
    assert {each.text for each in Notification.objects.all()} == {
        "The training run sums has finished."
    }


def test_a_run_that_is_resumed_while_it_pauses_goes_on(team, run):
    def train(attempt):
        steering.pause(team.writer, run)
        attempt.check()
        steering.resume(team.writer, run)
        raise attempt.pause

    yard.work(run, train)
    assert yard.standing(run) == ["one"]


def test_a_run_whose_worker_dies_while_it_pauses_stays_paused(team, run):
    lease = yard.claim(run)
    steering.pause(team.writer, run)
    yard.lapse(lease)
    assert (yard.standing(run), yard.status(run)) == ("writer paused it.", "paused")


@pytest.mark.parametrize(("steer", "status"), [("pause", "paused"), ("cancel", "cancelled")])
def test_a_run_that_no_worker_has_stops_at_once(team, run, steer, status):
    waiting, later = yard.run(team.writer), yard.run(team.writer, is_prepared=False)
    for each in run, waiting, later, run:
        getattr(steering, steer)(team.writer, each)
        assert states.status(each) == status
    assert yard.claim(run) is None
    assert yard.standing(yard.run(team.outsider)) == ["one"]
    assert Job.objects.get(id=later.curriculum.job_id).is_open == (steer == "pause")


def test_a_run_that_is_paused_and_resumed_between_two_passes_is_placed_afresh(team, run):
    steering.pause(team.writer, run)
    steering.resume(team.writer, run)
    assert yard.standing(run) == ["one"]
    assert yard.work(run).status == "succeeded"


def test_only_writers_steer_and_an_ended_run_stays_as_it_is(team, run):
    for steer in steering.pause, steering.resume, steering.cancel:
        with pytest.raises(HubError, match="role of"):
            steer(team.reader, run)
    yard.work(run)
    for steer in steering.pause, steering.resume:
        with pytest.raises(HubError, match="has ended"):
            steer(team.writer, run)
    steering.cancel(team.writer, run)
    assert states.status(run) == "succeeded"


def test_a_cancelled_runs_device_is_not_free_until_its_worker_has_let_go(team, run):
    following = yard.run(team.outsider)
    with attempts.holding(yard.claim(run)):
        steering.cancel(team.writer, run)
        Run.objects.filter(id=run.id).delete()
        assert yard.standing(following) == "It waits for 1 CPU slot, and is next."
    assert yard.standing(following) == ["one"]


def test_a_dead_workers_run_moves_once_that_node_must_have_killed_its_processes(run):
    lease = yard.claim(run)
    Node.objects.update(seen_at=None)
    yard.worker("two")
    yard.lapse(lease, timedelta(0))
    Job.objects.update(leased_until=timezone.now() + timedelta(minutes=1))
    assert (yard.standing(run), Run.objects.get().wait_reason) == (["one"], STOPPING)
    yard.lapse(lease)
    assert yard.standing(run) == ["two"]
    with pytest.raises(LeaseLost), attempts.holding(lease):
        pass
    assert yard.held() == ["two/cpu/0"]


def test_a_run_that_kills_three_workers_in_a_row_fails(run):
    for _ in range(3):
        yard.lapse(yard.claim(run))
        yard.standing(run)
    assert (yard.status(run), yard.held()) == ("failed", [])


def test_a_run_that_takes_its_whole_node_down_three_times_fails(run):
    for _ in range(3):
        yard.claim(run)
        with override_settings(NODE_NAME="one"):  # As it starts again.
            lifecycle.release_leases()
            lifecycle.lapse_own_shares()
        yard.standing(run)
    assert (yard.status(run), yard.held()) == ("failed", [])


@pytest.mark.parametrize("progress", ["a checkpoint", "an hour"])
def test_interruptions_with_progress_between_them_are_forgiven(run, monkeypatch, progress):
    for steps in range(5):
        lease = yard.claim(run)
        if progress == "a checkpoint":
            run.checkpoints.create(steps=steps, files=[], size=0)
        else:
            monkeypatch.setattr(attempts, "STEADY_SECONDS", -1)
        attempts.Attempt(lease, run.placements.live().get()).check()
        yard.lapse(lease)
        assert yard.standing(run) == ["one"]


def test_orderly_restarts_and_drains_are_not_held_against_a_run(run):
    def drain(attempt):
        presence.set_draining("one", True)
        yard.pause_when_due(attempt)

    for _ in range(3):
        yard.claim(run)
        with override_settings(NODE_NAME="one"):
            lifecycle.excuse_placed()
        assert yard.standing(run) == ["one"]
        assert yard.work(run, drain).status == "queued"
        presence.set_draining("one", False)
        assert yard.standing(run) == ["one"]
    yard.lapse(yard.claim(run))
    assert yard.standing(run) == ["one"]


def test_a_worker_that_cannot_renew_its_lease_gives_up(run):
    lease = yard.claim(run)
    lease.expires_at = 0
    with pytest.raises(JobInterrupted), attempts.holding(lease) as attempt:
        attempt.check()
    assert yard.held() == []


@pytest.mark.parametrize("is_training", [False, True])
def test_a_run_pauses_while_its_environment_is_unhealthy(team, run, is_training):
    run.releases.add(release := rows.release(team.writer))
    Release.objects.update(unhealthy_since=timezone.now(), unhealthy_reason="It crashes.")
    if is_training:
        yard.work(run, yard.pause_when_due)
    ill = f"{release} is unhealthy. It crashes."
    assert (yard.standing(run), yard.held()) == (ill, [])
    steering.pause(team.writer, run)
    steering.resume(team.writer, run)
    assert yard.standing(run) == ill
    Release.objects.update(unhealthy_since=None)
    pausing.resume(release.id)
    assert yard.standing(run) == ["one"]


def test_a_run_that_its_user_paused_does_not_resume_with_its_environment(team, run):
    run.releases.add(release := rows.release(team.writer))
    Release.objects.update(unhealthy_since=timezone.now())
    yard.standing(run)
    steering.pause(team.writer, run)
    Release.objects.update(unhealthy_since=None)
    pausing.resume(release.id)
    assert yard.standing(run) == "writer paused it."


def test_each_node_gets_a_rank_its_gpus_and_where_to_meet_the_first(spread):
    with (
        attempts.holding(yard.claim(spread)) as first,
        attempts.holding(yard.claim(spread, 1)) as second,
    ):
        assert [(each.rank, each.gpus) for each in (first, second)] == [
            (0, ["0", "1"]),
            (1, ["0", "1"]),
        ]
        assert (second.address, second.port) == ("127.0.0.1", first.port)
        assert first.port > 0
    assert yard.held() == []


def test_a_run_takes_no_device_until_all_its_nodes_have_room(team, spread):
    waiting = yard.run(team.writer, gpus=2, nodes=2)
    assert yard.standing(waiting) == "It waits for 2 GPUs on each of 2 workers, and is next."
    assert len(yard.held()) == 4


@pytest.mark.parametrize("lost", [0, 1])
def test_all_ranks_start_again_when_one_loses_its_worker(spread, lost):
    other = yard.claim(spread, 1)
    if lost:
        yard.lapse(other)
        assert yard.work(spread, attempts.Attempt.check).status == "queued"
    else:
        yard.lapse(yard.claim(spread))
        assert yard.standing(spread) == ["two"]
        yard.lapse(other)
    assert yard.standing(spread) == ["one", "two"]
    assert Job.objects.get(id=other.job.id).status == "cancelled"
    assert (yard.claim(spread).job.interruptions, yard.claim(spread, 1).job.attempt) == (1, 1)


def test_a_run_is_queued_again_if_another_rank_never_starts(spread):
    def train(attempt):
        presence.set_draining("two", True)
        yard.standing(spread)
        attempt.check()

    job = yard.work(spread, train)
    assert (job.status, job.pauses, yard.held()) == ("queued", 1, [])


def test_a_failure_that_follows_another_nodes_death_does_not_fail_the_run(spread, monkeypatch):
    monkeypatch.setattr(attempts, "INQUEST_SECONDS", 0)
    yard.claim(spread, 1)
    job = yard.work(spread, fail)
    assert job.status == "queued"
    assert "The node two stopped answering." in job.log_after()[0]


@pytest.mark.parametrize("train", [fail, attempts.Attempt.check])
def test_another_ranks_own_failure_is_the_runs(spread, train):
    lifecycle.fail(yard.claim(spread, 1).job, "Out of memory.")
    job = yard.work(spread, train)
    assert (job.status, job.error.splitlines()[1]) == ("failed", "On two: Out of memory.")
    assert Notification.objects.count() == 1
