from datetime import timedelta

import pytest
from django.test import override_settings
from django.utils import timezone

from accounts import quotas
from accounts.models import Membership, Notification, Role, User
from jobs import lifecycle
from jobs.leases import Lease
from nodes.models import Node
from rollyard import HubError
from tests.training.queue import yard
from training.curriculum.models import Curriculum
from training.runs.models import Placement, Run
from training.runs.queue import joining, steering

NEXT = "It waits for 1 CPU slot, and is next."


def test_runs_take_a_slot_in_turn_and_say_why_they_wait(team):
    yard.worker()
    first, second, third = (yard.run(team.writer) for _ in range(3))
    behind = "It waits for 1 CPU slot, behind 1 other run."
    assert yard.standing(first, second, third) == [["one"], NEXT, behind]
    assert yard.work(first).status == "succeeded"
    assert yard.standing(second, third) == [["one"], NEXT]


def test_only_its_node_may_claim_a_run_and_only_once_it_is_placed(team):
    run = yard.run(team.writer)
    assert Lease.claim(run.job_id) is None
    yard.worker()
    assert yard.standing(run) == ["one"]
    with override_settings(NODE_NAME="another"):
        assert Lease.claim(run.job_id) is None
    yard.lapse(yard.claim(run))
    with override_settings(NODE_NAME="one"):
        assert Lease.claim(run.job_id) is None


def test_owners_take_turns_on_one_device_whatever_their_priorities(team):
    yard.worker()
    greedy = [yard.run(team.writer, priority=priority) for priority in (50, 100, 70)]
    modest = yard.run(team.outsider, priority=-5)
    for run in greedy[1], modest, greedy[2], greedy[0]:
        assert yard.standing(run) == ["one"]
        yard.work(run)


def test_old_use_counts_for_less_than_recent_use(team):
    yard.worker()
    now = timezone.now()
    for user, hours, days_ago in (team.writer, 2, 0), (team.outsider, 6, 3):
        yard.standing(run := yard.run(user))
        yard.work(run)
        end = now - timedelta(days=days_ago)
        run.placements.update(created_at=end - timedelta(hours=hours), ended_at=end)
    assert yard.standing(yard.run(team.writer), yard.run(team.outsider)) == [NEXT, ["one"]]


def test_an_operator_can_put_a_run_before_every_share(team):
    yard.worker()
    early, late = yard.run(team.outsider), yard.run(team.writer)
    with pytest.raises(HubError, match="operator"):
        steering.set_urgent(team.writer, late, True)
    steering.set_urgent(User.objects.create_superuser("operator"), late, True)
    assert yard.standing(early, late) == [NEXT, ["one"]]


def test_a_quota_counts_both_kinds_of_device_and_holds_up_no_other_owner(team):
    yard.worker(gpus=2, slots=2)
    quotas.set_devices(team.writer.owner, 2)
    runs = (
        yard.run(team.writer, gpus=2),
        yard.run(team.writer),
        yard.run(team.outsider, processes=2),
    )
    full = "It needs 1 CPU slot, for which writer's quota of 2 has no room."
    assert yard.standing(*runs) == [["one"], full, ["one"]]


def test_a_run_waits_for_its_time(team):
    yard.worker()
    run = yard.run(team.writer, start_at=timezone.now().replace(2999, 1, 2, 3, 4, 5))
    assert yard.standing(run) == "It starts at 2999-01-02 03:04:05 UTC."
    assert yard.status(run) == "scheduled"
    Run.objects.update(start_at=timezone.now())
    assert (yard.standing(run), yard.status(run)) == (["one"], "queued")


def test_a_run_waits_for_its_curriculum_and_fails_with_it(team):
    yard.worker()
    good, bad = (yard.run(team.writer, is_prepared=False) for _ in range(2))
    assert yard.standing(good) == "Its curriculum is being prepared."
    Curriculum.objects.filter(training_run=good).update(pool="pool")
    lifecycle.fail(bad.curriculum.job, "No tasks.")
    assert yard.standing(good) == ["one"]
    told = "The training run sums failed. Its curriculum could not be prepared. No tasks."
    assert [(each.event, each.text) for each in Notification.objects.all()] == [
        ("training.failed", told)
    ]


@pytest.mark.parametrize("change", [{"draining": True}, {"seen_at": None}])
def test_a_run_moves_on_from_a_node_that_never_claims_it(team, change):
    yard.worker()
    run = yard.run(team.writer)
    assert yard.standing(run) == ["one"]
    Node.objects.update(**change)
    assert "more than the workers that take work now have" in yard.standing(run)
    assert yard.held() == []
    yard.worker("two")
    assert yard.standing(run) == ["two"]


def test_two_nodes_on_one_machine_do_not_both_use_a_gpu(team):
    yard.worker("one", gpus=1, machine="same"), yard.worker("two", gpus=1, machine="same")
    runs = yard.run(team.writer, gpus=1), yard.run(team.writer, gpus=1)
    assert yard.standing(*runs) == [["one"], "It waits for 1 GPU, and is next."]


def test_a_gpu_that_two_nodes_offer_is_not_enough_for_both_and_is_not_set_aside(team):
    yard.worker("one", gpus=1, machine="same"), yard.worker("two", gpus=1, machine="same")
    with pytest.raises(HubError, match="share some"):
        joining.require_room(Run(owner=team.writer.owner, gpus=1, nodes=2))
    spread, small = yard.run(team.writer, gpus=1, nodes=2), yard.run(team.writer, gpus=1)
    assert yard.standing(small) == ["one"]
    assert "more than the workers" in yard.standing(spread)


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize(
    "lose",
    [
        lambda user: Membership.objects.filter(user=user).update(role=Role.READER),
        lambda user: User.objects.filter(id=user.id).update(is_active=False),
    ],
)
def test_a_run_stops_when_its_creator_loses_their_rights(team, lose, is_running):
    yard.worker()
    yard.standing(run := yard.run(team.writer, team.organisation))
    if is_running:
        yard.claim(run)
    lose(team.writer)
    yard.standing(run)
    assert Run.objects.get().job.error == "writer, who started it, may no longer train for acme."
    assert Placement.objects.live().exists() == is_running


@pytest.mark.parametrize(
    ("worker", "asked", "code", "said"),
    [
        ({"has_trainer": False}, {}, "no_trainer", "pip install"),
        ({"gpus": 2, "has_vllm": False}, {"gpus": 1}, "no_trainer", "needs vLLM"),
        ({}, {"gpus": 1}, "too_many_devices", "1 GPU, and no worker that can train has any"),
        ({"gpus": 2}, {"gpus": 3}, "too_many_devices", "has 2 GPUs"),
        ({"gpus": 2}, {"gpus": 1, "nodes": 2}, "too_many_devices", "on each of 2 workers"),
        ({}, {"processes": 2}, "too_many_devices", "ROLLYARD_CPU_SLOTS"),
        ({"gpus": 8}, {"gpus": 5}, "forbidden", "quota of writer is 4"),
    ],
)
def test_a_run_that_could_never_start_is_refused(team, settings, worker, asked, code, said):
    settings.DEVICE_QUOTA = 4
    yard.worker(**worker)
    with pytest.raises(HubError, match=said) as refusal:
        joining.require_room(Run(owner=team.writer.owner, **asked))
    assert refusal.value.code == code


def test_a_worker_that_is_only_away_is_waited_for(team):
    yard.worker(gpus=2)
    Node.objects.update(seen_at=None, draining=True)
    joining.require_room(Run(owner=team.writer.owner, gpus=2))
    assert joining.default_gpus() == 1
