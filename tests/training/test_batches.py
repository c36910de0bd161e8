"""A batch follows from the seed and the history, whoever asks and whenever."""

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Membership
from environments import yanking
from environments.models import Environment, Release, TaskFlag
from tests import rows
from tests.training import trained
from training.curriculum import blocking, history, standings
from training.curriculum.models import Curriculum
from training.curriculum.scheduling.scheduler import STRATEGIES

HELD_OUT = {"rollyard.toml": "[tasks]\nheld_out = ['test']"}


def stored(trainer):
    return Curriculum.objects.get(id=trainer.id)


def left_out(batch):
    return {each["reason"]: (each["count"], each["names"]) for each in batch["left_out"]}


def test_the_same_step_gives_the_same_batch_whatever_came_since(make):
    trainer = make()
    first = trainer.batch(0)
    assert len({task["id"] for task in first["tasks"]}) == 4
    assert all(
        task["reason"] and task["environment"][-1] == task["id"][0] for task in first["tasks"]
    )
    trainer.train(range(3))
    assert trainer.batch(0) == first
    assert trainer.get()["steps"] == 3


def test_a_gap_is_refused(make):
    refusal = make().post("batches", step=1)
    assert (refusal.status_code, refusal.json()["code"]) == (409, "wrong_step")
    assert "the next step is 0" in refusal.json()["detail"]


def test_reading_a_step_that_is_to_come_or_from_a_bad_cursor_is_explained(make):
    (trainer := make()).batch(0)
    for below, said in [("/3", "The next step is 1."), ("?cursor=cD14", "Invalid cursor.")]:
        refusal = trainer.http.get(f"{trainer.path}/batches{below}")
        assert refusal.status_code == 404 and said in refusal.json()["detail"]


def test_another_seed_or_other_rewards_give_other_batches(make):
    usual = make().train(range(5))
    assert make(seed=1).train(range(5)) != usual
    assert make().train(range(5), lambda id: [1] * 8) != usual


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_restart_changes_no_batch(make, monkeypatch, strategy):
    monkeypatch.setattr(history, "SNAPSHOT_STEPS", 3)
    steady, restarted = make(strategy=strategy), make(strategy=strategy)
    for step, wanted in enumerate(steady.train(range(8))):
        standings.forget(stored(restarted).id)
        assert restarted.train([step]) == [wanted]
    curriculum = stored(restarted)
    assert curriculum.snapshot_steps == 6
    assert sorted(default_storage.listdir(f"curricula/{curriculum.id.hex}")[1]) == [
        "after-6.zip",
        "pool.zip",
    ]
    assert (
        steady.get("/batches/7")["summary"]["covered"]
        == restarted.get("/batches/7")["summary"]["covered"]
    )


@pytest.mark.parametrize("damage", ["unlink", "write_bytes"])
def test_the_history_stands_in_for_a_snapshot_that_is_lost(make, monkeypatch, settings, damage):
    monkeypatch.setattr(history, "SNAPSHOT_SECONDS", 0)
    steady, damaged = make(), make()
    damaged.train(range(4))
    path = settings.MEDIA_ROOT / stored(damaged).snapshot.name
    path.unlink() if damage == "unlink" else path.write_bytes(path.read_bytes()[:100])
    standings.forget(stored(damaged).id)
    assert damaged.train(range(4, 6)) == steady.train(range(6))[4:]


def test_a_pool_that_is_lost_is_named_and_can_be_put_back(make, settings):
    trainer = make()
    path = settings.MEDIA_ROOT / stored(trainer).pool.name
    away = path.rename(path.with_name("away"))
    refusal = trainer.post("batches", step=0)
    assert refusal.status_code == 409 and "pool.zip" in refusal.json()["detail"]
    away.rename(path)
    assert trainer.batch(0) == make().batch(0)


def test_a_process_keeps_only_so_many_schedulers(make, monkeypatch):
    monkeypatch.setattr(standings, "MOST_KEPT", 2)
    trainers = [make() for _ in range(3)]
    chosen = [[each.train([step]) for each in trainers] for step in range(2)]
    assert [str(id) for id in standings._places] == [each.id for each in trainers[1:]]
    assert all(first == second == third for first, second, third in chosen)
    monkeypatch.setattr(standings, "IDLE_SECONDS", -1)
    standings._forget_idle()
    assert not standings._places


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_how_results_are_sent_changes_no_batch(make, strategy):
    whole, piecemeal = make(strategy=strategy), make(strategy=strategy)
    for step in range(5):
        batch = whole.batch(step)
        assert piecemeal.batch(step) == batch
        # No range is declared, so each group could widen it for the next.
        groups = [
            {"task": task["id"], "rewards": [0.1, None, 7.3 * place - step, 0.7]}
            for place, task in enumerate(batch["tasks"])
        ]
        whole.report(step, *groups)
        for group in reversed(groups * 2):
            piecemeal.report(step, group | {"rewards": group["rewards"][::-1]})


def test_a_hosted_pick_names_its_task_and_is_never_held_out(team, make):
    rows.release(team.writer, files=HELD_OUT)
    trainer = make(environments=["acme/quiz"], batch_size=3)
    rows.release(team.writer, version="2.0", files=HELD_OUT)
    picks = sorted(trainer.batch(0)["tasks"], key=lambda pick: pick["index"])
    assert [pick["id"] for pick in picks] == [f"acme/quiz@1.0:tiny/train/{n}" for n in range(3)]
    place = {"environment": "acme/quiz", "version": "1.0", "variant": "tiny", "split": "train"}
    assert picks[2].items() >= (place | {"index": 2}).items()


def test_flagged_and_blocked_tasks_are_left_out_and_the_batch_shrinks(team, make):
    release = rows.release(team.writer)
    trainer = make(environments=["acme/quiz"], batch_size=5)
    flag = TaskFlag.objects.create(release=release, variant="tiny", split="test", index=1)
    proof = rows.episode(team.writer, release)
    for reason in ("It pays for a guessed id.", "Again."):
        blocking.block(stored(trainer), 5, reason, proof)
    batch, names = trainer.batch(0), [f"acme/quiz@1.0:tiny/test/{n}" for n in (1, 2)]
    assert len(batch["tasks"]) == 4 and not {*names} & {*trainer.ids(0)}
    assert "batch_size" in batch["relaxed"]
    assert left_out(batch) == {"flagged_task": (1, names[:1]), "blocked": (1, names[1:])}
    assert trainer.get("/blocked")["results"] == [
        {"id": names[1], "reason": "It pays for a guessed id.", "episode": str(proof.id), "step": 0}
    ]
    flag.delete()
    assert names[0] in trainer.ids(1) and names[1] not in trainer.ids(1)


@pytest.mark.parametrize("reason", ["unhealthy", "yanked", "hidden"])
def test_a_release_in_trouble_is_left_out_for_as_long_as_it_lasts(team, make, reason):
    rows.release(team.writer, files=HELD_OUT)
    other = rows.release(team.outsider, "outsider/quiz", files=HELD_OUT)
    trainer = make(environments=["acme/quiz", "outsider/quiz"], batch_size=6)
    if reason == "yanked":
        yanking.yank(team.outsider, other, "Broken.")
    elif reason == "hidden":
        Environment.objects.filter(id=other.environment_id).update(private=True)
    else:
        Release.objects.filter(id=other.id).update(unhealthy_since=timezone.now())
    batch = trainer.batch(0)
    assert {task["environment"] for task in batch["tasks"]} == {"acme/quiz"}
    assert left_out(batch) == {reason: (3, ["outsider/quiz@1.0:tiny/train"])}
    Environment.objects.update(private=False)
    Release.objects.update(unhealthy_since=None, yanked_at=None)
    assert len(trainer.ids(1)) == 6


def test_a_user_who_leaves_a_team_has_nothing_to_choose(team, make):
    rows.release(team.writer, private=True)
    trainer = make(environments=["acme/quiz"], owner="writer")
    trainer.batch(0)
    Membership.objects.filter(user=team.writer, owner=team.organisation).delete()
    refusal = trainer.post("batches", step=1)
    assert (refusal.status_code, refusal.json()["code"]) == (409, "nothing_to_choose")
    assert "6 hidden" in refusal.json()["detail"]
    assert trainer.get()["steps"] == 1


def test_the_number_of_queries_does_not_grow_with_environments(team, make):
    names = [str(rows.release(team.writer, f"acme/quiz-{n}").environment) for n in range(6)]
    counts = []
    for some in (names[:1], names):
        trainer = make(environments=some, batch_size=1)
        trainer.train([0])
        with CaptureQueriesContext(connection) as training:
            trainer.train([1])
        counts.append(len(training))
    assert counts[0] == counts[1]


def test_five_thousand_environments_of_one_task(make):
    tasks = [{"id": str(n), "environment": f"env-{n}"} for n in range(5000)]
    trainer = make(tasks=tasks, batch_size=64)
    first, second = trainer.train(range(2))
    assert len({*first, *second}) > 64
    assert trainer.get()["environment_count"] == 5000


def test_one_environment_fills_a_batch(make):
    trainer = make(tasks=trained.tasks(1, 8), batch_size=8, strategy="default")
    assert all(len({*ids}) == 8 for ids in trainer.train(range(4)))
