"""Results come late, twice, never or wrong."""

import json

import pytest

from tests.training import trained
from training.curriculum import results
from training.curriculum.models import Result
from training.curriculum.scheduling.scheduler import STRATEGIES


def group(task, *rewards, **more):
    return {"task": task, "rewards": rewards, **more}


def test_a_null_reward_is_not_a_zero(make):
    trainer = make()
    a, b, c, d = trainer.ids(0)
    trainer.report(0, group(a, 1, 1, None), group(b, 0, 1), group(c, None, None), group(d, 0.5))
    summary = trainer.get("/batches/0")["summary"]
    wanted = {"groups": 4, "scored": 5, "failed": 3, "mean_reward": 0.7, "success_rate": 0.6}
    assert summary.items() >= (wanted | {"variance": 0.125, "flat_share": 0.5}).items()
    assert trainer.get("/batches")["results"] == [summary]
    environments = trainer.get("/environments")["results"]
    assert [sum(each[name] for each in environments) for name in ("picks", "scored")] == [4, 5]


def test_failures_teach_the_scheduler_nothing(make):
    silent, failing = make(), make()
    assert failing.train(range(4), lambda id: [None] * 8) == [silent.ids(step) for step in range(4)]


def test_a_range_makes_rewards_comparable(make):
    plain, scaled = make(ranges=[0, 1]), make(ranges={f"env-{n}": [-100, 300] for n in range(4)})

    def shares(id):
        return [0, sum(id.encode()) % 3 / 2]

    stretched = scaled.train(range(5), lambda id: [400 * each - 100 for each in shares(id)])
    assert stretched == plain.train(range(5), shares)
    figures = [each.get("/batches/4")["summary"] | {"created_at": None} for each in (plain, scaled)]
    assert figures[0] == figures[1]


def test_a_late_result_counts_for_its_own_step(make):
    trainer = make()
    ids = [trainer.ids(step) for step in range(3)]
    trainer.report(2, group(ids[2][0], 0, 1))
    trainer.report(0, group(ids[0][0], 0, 1), group(ids[0][1], 0, 1))
    assert [step["groups"] for step in trainer.get("/batches")["results"]] == [2, 0, 1]


@pytest.mark.parametrize("named", [{}, {"id": "g1"}])
def test_a_repeat_counts_once_and_must_not_differ(make, named):
    trainer = make()
    task, other, *_ = trainer.ids(0)
    first = group(task, 0, 1, None, **named)
    assert trainer.report(0, first, first) == {"accepted": 1, "repeated": 1}
    assert trainer.report(0, group(task, None, 1, 0, **named)) == {"accepted": 0, "repeated": 1}
    refusal = trainer.post(
        "results", step=0, groups=[group(other, 1), group(task, 0, 1, 0, **named)]
    )
    assert (refusal.status_code, refusal.json()["code"]) == (409, "result_differs")
    assert task in refusal.json()["detail"]
    assert Result.objects.count() == 1


def test_ids_tell_two_groups_of_one_task_apart(make):
    trainer = make()
    task, other, *_ = trainer.ids(0)
    assert trainer.report(0, group(task, 0, id="a"), group(task, 1, id="b"))["accepted"] == 2
    assert trainer.post("results", step=0, groups=[group(other, 0, id="a")]).status_code == 409


def test_a_conflict_at_the_end_of_a_long_report_changes_nothing(make, monkeypatch):
    monkeypatch.setattr(results, "MOST_AT_ONCE", 2)
    trainer = make()
    groups = [group(id, 0, 1) for id in trainer.ids(0)]
    differing = groups[0] | {"rewards": [1, 1]}
    assert trainer.post("results", step=0, groups=[*groups, differing]).status_code == 409
    assert not Result.objects.exists()
    assert trainer.report(0, *groups, groups[0]) == {"accepted": 4, "repeated": 1}


@pytest.mark.parametrize(
    ("wrong", "status", "named"),
    [
        ('{"task": "nowhere", "rewards": [1]}', 422, "'nowhere'"),
        *(
            (f'{{"task": "0-1", "rewards": [1, {reward}]}}', 422, "rewards[1]`. A reward must be")
            for reward in ("NaN", "-Infinity", "1e999", "1e200", "true", '"1"')
        ),
        ('{"task": "0-1", "rewards": [0, NaN]}', 422, "The task '0-1' has NaN at `groups[1]"),
        ('{"rewards": [NaN]}', 422, "not valid at `groups[1].rewards[0]`"),
        ('{"task": "0-1", "rewards": []}', 422, "groups[1].rewards"),
        ('{"task": "0-1", "rewards": [1], "reward": 1}', 422, "unknown field `reward`"),
        ('{"task": "0-1", "rewards": [1], "id": "\\u0000"}', 422, "groups[1].id"),
        ('{"task": ', 400, "not valid JSON"),
    ],
)
def test_a_bad_group_is_named_and_nothing_is_stored(make, wrong, status, named):
    trainer = make(tasks=trained.tasks(1, 4))
    trainer.batch(0)
    body = f'{{"step": 0, "groups": [{json.dumps(group("0-0", 1))}, {wrong}]}}'
    refusal = trainer.http.post(f"{trainer.path}/results", body, content_type="application/json")
    assert refusal.status_code == status
    assert named in refusal.json()["detail"]
    assert not Result.objects.exists()


def test_a_step_without_a_batch_takes_no_results(make):
    refusal = make().post("results", step=0, groups=[group("0-0", 1)])
    assert (refusal.status_code, refusal.json()["code"]) == (409, "wrong_step")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_largest_rewards_overflow_nothing(make, strategy):
    trainer = make(strategy=strategy)
    trainer.train(range(3), lambda id: [1e100, -1e100])
    assert trainer.get("/batches/2")["summary"]["variance"] == pytest.approx(1e200)
