"""Which groups await the filter, and what becomes of them. No sandbox is needed for these."""

import pytest

from episodes.models import Episode, Step
from jobs import lifecycle
from jobs.models import Job
from tests import rows
from tests.training import trained
from training.curriculum import blocking, deleting, playing
from training.curriculum.identifiers import queue, screening
from training.curriculum.models import AwaitedGroup, Screening


@pytest.fixture
def release(team):
    return rows.release(team.writer)


@pytest.fixture
def curriculum(team, release):
    wanted = {"owner": "acme", "environments": ["acme/quiz"], "batch_size": 1}
    return trained.curriculum(team.writer, **wanted)


@pytest.fixture
def play(team, release, curriculum):
    def play(*rewards):
        first, *_ = rows.group(team.writer, release, *rewards)
        AwaitedGroup(first.group, curriculum.id, team.writer.id, 0, 0, 0).save()
        playing.collect(curriculum)

    return play


def work():
    (job,) = Job.objects.filter(kind="screening", status="queued")
    lifecycle.run(job.id)
    return list(Screening.objects.order_by("id").values_list("outcome", "note"))


def test_only_unequal_rewards_of_a_format_with_a_state_are_screened(play, release):
    for rewards in [(1, 1), (1,), (0, 1), (1, 0)]:
        play(*rewards)
    release.format = "table"
    release.save()
    play(0, 1)
    assert work() == [("passed", "")] * 2


def test_a_sweep_starts_a_job_for_what_the_last_one_left(play, monkeypatch):
    monkeypatch.setattr(screening, "GROUPS_A_JOB", 1)
    play(0, 1)
    play(0, 1)
    queue.sweep()
    assert work() == [("passed", ""), ("waiting", "")]
    queue.sweep()
    assert work() == [("passed", "")] * 2
    queue.sweep()
    assert Job.objects.filter(kind="screening").count() == 2


def test_a_group_that_breaks_the_job_is_given_up(play):
    play(0, 1)
    Step.objects.update(messages=[1])
    for _ in range(3):
        assert work() == [("waiting", "")]
        queue.sweep()
    assert work() == [("abstained", "The hub failed 3 times to replay it.")]


def test_it_abstains_on_an_expired_trajectory_and_a_blocked_task(play, curriculum):
    play(0, 1)
    Episode.objects.update(expired_at=curriculum.created_at)
    assert "has expired" in work()[0][1]
    blocking.block(curriculum, 0, "Earlier.")
    play(0, 1)
    assert work()[1] == ("abstained", "Another group had blocked its task.")


def test_deleting_the_curriculum_ends_its_screening(play, team, curriculum):
    play(0, 1)
    deleting.delete(team.writer, curriculum)
    queue.sweep()
    assert [job.status for job in Job.objects.filter(kind="screening")] == ["cancelled"]
    deleting.sweep(60)
    assert not Screening.objects.exists()
