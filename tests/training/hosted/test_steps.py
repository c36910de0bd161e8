"""What a step plays, and what of that is trained on. A scripted model stands in for the engine."""

import uuid

import pytest

from rollyard import Client, _credentials
from rollyard._http import Api
from tests.hubs import FIXTURES
from tests.judges.bench import Judge
from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, TokenModel, user
from tests.scripted import refusal
from tests.training.trained import Trainer
from training.grpo.choosing import choose
from training.grpo.hub import Hub, Run
from training.grpo.playing import Played, Player
from training.grpo.rows import Row
from training.grpo.stalls import Stalls
from training.plans import Plan, TrainingHarness
from training.reports import StepMetrics


class HubWithoutRun(Hub):
    def __init__(self, **run):
        self._api = Api(_credentials.find(None, None))
        usual = {"base": "small", "revision": "", "environments": [], "checkpoint": None}
        self.run = Run(id=str(uuid.uuid4()), **usual | run)


@pytest.fixture
def model(admin, scripted, monkeypatch, tmp_path):
    monkeypatch.setenv("ROLLYARD_URL", admin.hub.url)
    monkeypatch.setenv("ROLLYARD_TOKEN", admin.token)
    made = TokenModel(scripted)
    made.name = made.register(admin, vocabulary.write(tmp_path / "tokenizer"))
    return made


def player(admin, model, environment, **plan):
    pool = [{"environment": environment, "split": "train"}]
    curriculum = Trainer.on_hub(admin, environments=pool, batch_size=1, strategy="random")
    hub = HubWithoutRun(plan=Plan(**plan), curriculum=curriculum.id, model=model.name)
    return Player(hub, without_room=pytest.fail), curriculum


def trained(row):
    return vocabulary.spell(
        [t for t, mask in zip(row.token_ids, row.loss_mask, strict=True) if mask]
    )


def test_only_replies_that_were_played_by_these_weights_and_count_are_trained_on(
    admin, workbench, model
):
    with Client() as client, client.start_group(workbench, "train", 0, 6, variant="workbench") as g:
        good, flagged, failed, stale, resent, silent = g.episodes
        model.says("good", "flagged", "failed", "lost", "resent", "stale")
        for episode, calls in (good, 1), (flagged, 1), (failed, 1), (resent, 2), (stale, 1):
            if episode is stale:
                change = {"served_as": "earlier"}
                admin.http.patch(f"/api/v1/models/{model.name}", json=change).raise_for_status()
            recording = Recording(admin, model.name, episode=episode.id)
            for _ in range(calls):
                recording.chat(user("Go."), seed=7)
        failed.fail("Its player broke.")
        for episode, reward in (good, 1), (flagged, 1), (stale, 1), (resent, 0), (silent, 0):
            episode.call("pay", {"reward": str(reward), "finished": True})
        admin.http.post(f"/api/v1/episodes/{flagged.id}/flag", json={"reason": "Hacked."})
        rows, metrics = choose([Played(None, g.read(), g.sequences(), [])], "small")
    admin.http.post(f"/api/v1/episodes/{flagged.id}/unflag", json={}).raise_for_status()

    assert [(trained(row), round(row.advantage)) for row in rows] == [
        ("good<|im_end|>", 1),
        ("resent<|im_end|>", -1),
    ]
    assert metrics.left_out == {"flagged": 1, "failed": 1, "other_weights": 1, "no_tokens": 1}
    assert (metrics.episodes, metrics.reward, metrics.success) == (6, 0.5, 0.5)
    assert (metrics.fault_rate, metrics.flat_share, metrics.length) == (1 / 6, 0, 6)


@pytest.mark.slow
def test_a_step_awaits_its_judge_and_tells_the_curriculum_once(admin, model, scripted, tmp_path):
    scripted.script = Judge()
    judge = scripted.register(admin).partition("/")[2]
    (folder := tmp_path / "judged-for-training").mkdir()
    (folder / "tasks.csv").write_text("question,answer\nHow good?,Very.\n")
    (folder / "rollyard.toml").write_text(f'[verifier]\nkind = "judge"\nmodel = "{judge}"\n')
    playing, curriculum = player(admin, model, admin.publish(folder), group_size=3)

    def step(*turns):
        model.says(*turns)
        played = playing.play(playing.batch(0))
        playing.tell_curriculum(0, played)
        return played

    (first,) = step("worth 2", refusal(500), "worth 8")
    rows, metrics = choose([first], "small")
    assert {trained(row)[6]: round(row.advantage) for row in rows} == {"2": -1, "8": 1}
    assert metrics.left_out == {"failed": 1} and "500" in first.errors[0]

    (again,) = step(*["worth 1"] * 3)
    assert again.group.rewards == [0.1] * 3
    assert [each["rewards"] for each in curriculum.get("/batches/0")["results"]] == [
        first.group.rewards
    ]
    seeds = [each.body["seed"] for each in model.exchanges]
    assert set(seeds[:2]) < set(seeds[2:]) and len(set(seeds)) == 3
    assert {(each.body["top_p"], each.body["top_k"]) for each in model.exchanges} == {(1, 0)}


@pytest.mark.slow
def test_a_run_does_not_see_its_users_own_world(admin, isolation, model):
    homestead = admin.publish(FIXTURES / "homestead", "--name", "homestead-for-training")
    admin.start(homestead).call("python", source="note('A secret.')", finished=True)
    playing, _ = player(admin, model, homestead, group_size=2, harness=TrainingHarness(max_turns=1))
    (played,) = playing.play(playing.batch(0))
    assert [(each.custom, each.world["version"]) for each in played.group.episodes] == [
        (False, 0)
    ] * 2
    assert "A secret." not in vocabulary.spell(model.exchanges[0].prompt)


def test_flat_steps_end_a_run_only_when_they_come_in_a_row():
    stalls = Stalls(Plan(patience=3))

    def step(advantage):
        return stalls.add([Row([1, 2], [0, 1], [0, -1], advantage)], StepMetrics(), [])

    assert list(map(step, [0, 0, 1, 0, 0])) == [None] * 5
    assert "nothing to learn from in the last 3 steps" in step(0)


@pytest.mark.parametrize(
    ("before", "reward", "success", "ends"),
    [
        ("learnt", 1, 1, False),
        ("learnt", 0.75, 0.75, False),
        ("learnt", 0.9, None, False),
        ("resumed", 1, 1, False),
        ("learnt", 0, 0, True),
        ("learnt", 0.1, None, True),
        ("resumed", 0, 0, True),
        ("nothing", 1, 1, True),
    ],
)
def test_a_model_that_masters_its_tasks_does_not_fail_its_run(before, reward, success, ends):
    stalls = Stalls(Plan(patience=2), is_resumed=before == "resumed")

    def step(advantage, **metrics):
        return stalls.add([Row([1, 2], [0, 1], [0, -1], advantage)], StepMetrics(**metrics), [])

    if before == "learnt":
        step(1, reward=0.3)
    assert step(0, reward=reward, success=success) is None
    assert bool(step(0, reward=reward, success=success)) == ends


def test_a_short_run_that_trained_on_nothing_does_not_succeed():
    stalls, metrics = Stalls(Plan(steps=2)), StepMetrics(left_out={"other_weights": 8})
    assert stalls.add([], metrics, []) is None
    assert "16 sampled by other weights" in stalls.add([], metrics, [])
