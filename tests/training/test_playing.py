"""Groups that are played on the hub report themselves."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from episodes.doors.rest.requests import NewGroup
from episodes.models import Episode, EpisodeFlag
from rollyard import HubError
from tests import hubs, rows
from tests.training.trained import Trainer
from training.curriculum import playing
from training.curriculum.models import AwaitedGroup

PLACE = ("environment", "variant", "split", "index")


def on_workbench(admin, workbench, **more):
    pool = {"environment": workbench, "variant": "workbench", "split": "train"}
    return Trainer.on_hub(admin, environments=[pool], batch_size=2, strategy="beta", **more)


def ask(user, trainer, pick, **more):
    wanted = {name: pick[name] for name in PLACE} | {"curriculum": trainer.id, "step": 0, "size": 2}
    return user.http.post("/api/v1/groups", json=wanted | more)


def start(user, trainer, pick, **more):
    group = ask(user, trainer, pick, **more).raise_for_status().json()
    return group["id"], [hubs.Episode(user, each) for each in group["episodes"]]


def rewards(trainer, step=0):
    return [result["rewards"] for result in trainer.get(f"/batches/{step}")["results"]]


def test_a_group_is_known_to_the_very_next_batch(admin, workbench):
    first = {"success_rate": 0.5, "window": 1, "config": {"max_steps": 3}}
    trainer = on_workbench(admin, workbench, phases=[first, {"config": {"tool_error_rate": 1}}])
    pick = trainer.batch(0)["tasks"][0]
    id, episodes = start(admin, trainer, pick, size=3, config={"idle_timeout": 60})
    assert episodes[0].opening["config"].items() >= {"max_steps": 3, "idle_timeout": 60}.items()
    for episode, reward in zip(episodes, ("nan", "0.25", "1"), strict=True):
        episode.call("pay", reward=reward, finished=True)
    batch = trainer.batch(1)
    assert batch["phase"]["index"] == 1
    assert trainer.get("/batches/0")["results"] == [
        {"task": pick["id"], "id": id, "rewards": [None, 0.25, 1], "played_here": True}
    ]
    _, (troubled,) = start(admin, trainer, batch["tasks"][0], step=1, size=1)
    assert troubled.call("echo", text="Hello.")["messages"][0]["error"]
    troubled.close()


def test_a_phases_limits_end_its_episodes_and_one_that_is_left_fails(admin, workbench):
    limits = {"max_steps": 2, "max_context_tokens": 50_000}
    trainer = on_workbench(admin, workbench, phases=[{"config": limits}])
    _, (slow, wordy, left) = start(admin, trainer, trainer.batch(0)["tasks"][0], size=3)
    assert [slow.call("pay", reward="0.25")["status"] for _ in range(2)] == ["running", "truncated"]
    turn = {"usage": {"input_tokens": 49_000, "output_tokens": 1000}}
    assert wordy.step(tool="pay", input={"reward": "1"}, turn=turn)["status"] == "truncated"
    later = trainer.batch(1)["tasks"][0]
    assert rewards(trainer) == []
    admin.http.post(f"{left.path}/close", json={"error": "Out of memory."}).raise_for_status()
    _, (idle,) = start(admin, trainer, later, step=1, size=1, config={"idle_timeout": 1})
    hubs.eventually(lambda: idle.read()["status"] == "failed")
    trainer.batch(2)
    assert [rewards(trainer, step) for step in range(2)] == [[[0.5, 1, None]], [[None]]]


def test_a_group_that_its_caller_reports_too_counts_once(admin, workbench):
    trainer = on_workbench(admin, workbench)
    pick, id = trainer.batch(0)["tasks"][0], uuid4()
    _, episodes = start(admin, trainer, pick, id=str(id))
    own = [{"task": pick["id"], "rewards": [0, 0]} | named for named in ({}, {"id": id.hex})]
    assert trainer.report(0, *own) == {"accepted": 0, "repeated": 2}
    for episode in episodes:
        episode.call("pay", reward="1", finished=True)
    for step in (1, 2):
        trainer.batch(step)
        assert trainer.report(0, *own) == {"accepted": 0, "repeated": 2}
        assert start(admin, trainer, pick, id=str(id))[0] == str(id)
    assert rewards(trainer) == [[1, 1]]


def test_a_group_that_is_not_of_its_batch_never_starts(admin, outsider, workbench):
    trainer = on_workbench(admin, workbench, phases=[{"config": {"max_steps": 3}}])
    picks = trainer.batch(0)["tasks"]
    unchosen = min({*range(5)} - {pick["index"] for pick in picks})
    id, episodes = start(admin, trainer, picks[1], curriculum=None, step=None)
    for user, wrong, code in [
        (outsider, {}, "unknown_curriculum"),
        (admin, {"step": None}, "invalid"),
        (admin, {"step": 1}, "wrong_step"),
        (admin, {"index": unchosen}, "unknown_task"),
        (admin, {"environment": f"{workbench}@9"}, "unknown_task"),
        (admin, {"config": {"max_steps": 4}}, "invalid"),
        (admin, {"id": id}, "id_used"),
    ]:
        own = str(uuid4())
        assert ask(user, trainer, picks[0], **{"id": own} | wrong).json()["code"] == code
        assert admin.http.get(f"/api/v1/groups/{own}").status_code == 404
    for episode in episodes:
        episode.close()


def test_a_generators_split_is_capped(admin, workbench):
    pool = [{"environment": workbench, "variant": "endless"}]
    trainer = Trainer.on_hub(admin, environments=pool, batch_size=2, strategy="random")
    assert trainer.get()["task_count"] == 1000


@pytest.fixture
def stored(team, make):
    """A trainer, and what stores a group for the first pick of step 0 as a gateway would."""
    release = rows.release(team.writer)
    trainer = make(environments=["acme/quiz"])
    pick = trainer.batch(0)["tasks"][0]

    def play(*members):
        place = {name: pick[name] for name in PLACE}
        wanted = NewGroup(**place, size=len(members), id=uuid4(), curriculum=trainer.id, step=0)
        assert playing.enrol(team.writer, wanted).environment == "acme/quiz@1.0"
        same = {"group": wanted.id, "split": pick["split"], "index": pick["index"]}
        ids = sorted(uuid4() for _ in members)
        return [
            rows.episode(team.writer, release, **same | fields, id=id)
            for id, fields in zip(ids, members, strict=True)
        ]

    return trainer, play


def test_a_group_plays_the_release_that_the_pool_was_made_of(team, stored):
    rows.release(team.writer, version="2.0")
    assert stored[1]({})[0].release.version == "1.0"


def test_a_group_waits_for_its_last_verdict(stored):
    trainer, play = stored
    _, late = play({"reward": 0}, {"status": "grading", "reward": None})
    trainer.batch(1)
    assert rewards(trainer) == []
    Episode.objects.filter(id=late.id).update(status="finished", reward=0.5, success=True)
    playing.sweep()
    assert rewards(trainer) == [[0, 0.5]]
    assert trainer.get("/batches/0")["summary"]["success_rate"] == 0.5


def test_the_id_of_a_group_under_way_cannot_be_reported_for_another_task(stored):
    trainer, play = stored
    (running,) = play(rows.RUNNING)
    other = {"task": trainer.ids(0)[1], "rewards": [1], "id": running.group.hex}
    assert trainer.post("results", step=0, groups=[other]).json()["code"] == "result_differs"


def test_only_rewards_outside_quarantine_count(team, stored):
    trainer, play = stored
    flagged, *_ = play({}, rows.FAILED, rows.PROVOKED, {"reward": None}, {"reward": 1e308})
    EpisodeFlag.objects.create(episode=flagged, release=flagged.release, reason="Hacked.")
    trainer.batch(1)
    assert rewards(trainer) == [[None, None, None, None, 1e100]]


def test_a_start_that_failed_reports_nothing_and_is_forgotten(stored):
    trainer, play = stored
    play()
    play({"index": 99})  # Its id then went to a group of another task.
    task = trainer.ids(0)[0]
    trainer.batch(1)
    assert trainer.report(0, {"task": task, "rewards": [0]})["accepted"] == 1
    playing.sweep()
    assert AwaitedGroup.objects.update(asked_at=timezone.now() - timedelta(hours=2)) == 1
    playing.sweep()
    assert not AwaitedGroup.objects.exists() and rewards(trainer) == [[0]]


def test_of_groups_that_are_reported_afterwards_the_first_of_a_task_counts(team, make):
    release = rows.release(team.writer)
    trainer = make(environments=["acme/quiz"])
    pick, other = trainer.batch(0)["tasks"][:2]

    def played(reward, player=team.writer):
        same = {"group": uuid4(), "split": pick["split"], "index": pick["index"]}
        rows.episode(player, release, **same, reward=reward)
        return {"task": pick["id"], "id": str(same["group"])}

    played(0)  # Cut off, and never reported.
    first, again = played(0.25), played(1)
    for wrong, code in [
        (played(1, team.reader), "invalid"),
        (again | {"task": other["id"]}, "invalid"),
        (again | {"id": "mine"}, "invalid"),
        (again | {"task": "none"}, "unknown_task"),
        ({"task": pick["id"]}, "invalid"),
    ]:
        assert trainer.post("results", step=0, groups=[first, wrong]).json()["code"] == code
    assert rewards(trainer) == []
    elsewhere = {"task": other["id"], "rewards": [0.5]}
    assert trainer.report(0, first, again, elsewhere) == {"accepted": 2, "repeated": 1}
    assert trainer.report(0, again, first) == {"accepted": 0, "repeated": 2}
    found = trainer.get("/batches/0")["results"]
    assert sorted((each["rewards"], each["played_here"]) for each in found) == [
        ([0.25], True),
        ([0.5], False),
    ]


def test_a_reader_cannot_play_for_a_curriculum(team, stored):
    wanted = NewGroup("acme/quiz", "train", 0, size=1, id=uuid4(), curriculum=stored[0].id, step=0)
    with pytest.raises(HubError, match="role of"):
        playing.enrol(team.reader, wanted)
