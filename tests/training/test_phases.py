"""Phases narrow the pool, weigh it, configure its episodes and move on."""

from collections import Counter

import msgspec
import pytest

from rollyard import HubError
from tests import rows
from tests.training import trained
from training.curriculum import standings
from training.curriculum.models import Curriculum


def with_levels(team, name, **levels):
    release = rows.release(team.writer, name)
    release.variants[0].levels = levels
    release.variants_data = msgspec.to_builtins(release.variants)
    release.save()


def environments(batch):
    return {task["environment"] for task in batch["tasks"]}


def test_a_phase_lasts_its_steps_and_the_last_for_ever(make):
    easy = {"name": "easy", "environments": ["env-0"], "steps": 2, "config": {"max_steps": 5}}
    hard = {"environments": ["env-1"], "steps": 1, "harness": {"max_tokens": 4096}}
    trainer = make(phases=[easy, hard])
    batches = [trainer.batch(step) for step in range(5)]
    assert list(map(environments, batches)) == [{"env-0"}] * 2 + [{"env-1"}] * 3
    assert batches[1]["phase"] == {"index": 0, "name": "easy", "first_step": 0}
    assert batches[4]["phase"] == {"index": 1, "name": "", "first_step": 2}
    assert [(each["config"], each["harness"]) for each in batches[1:3]] == [
        ({"max_steps": 5}, {}),
        ({}, {"max_tokens": 4096}),
    ]
    begun = [(phase["first_step"], phase["begun_by"]) for phase in trainer.get()["phases"]]
    assert begun == [(0, None), (2, "steps")]


def test_a_phase_ends_once_its_window_of_steps_reaches_the_rate(make):
    rule = {"success_rate": 0.75, "window": 2}
    trainer = make(phases=[rule, rule, {}], ranges=[0, 10])
    # One good step is not a window, and a failed episode is not a failure to solve the task.
    for step, rewards in enumerate([[10, 10], [9, 9], [None, None], [10, 9], [10, 10, None]]):
        trainer.train([step], lambda id, rewards=rewards: rewards)
    standings.forget(Curriculum.objects.get().id)
    trainer.train(range(5, 8), lambda id: [10])
    phases = [step["phase"] for step in trainer.get("/batches")["results"]]
    assert phases == [0, 0, 0, 0, 0, 1, 1, 2]
    assert trainer.get()["phases"][1]["begun_by"] == "success_rate"


def test_weights_divide_the_batch(make):
    trainer = make(tasks=trained.tasks(3, 20), batch_size=10, phases=[{"weights": {"env-0": 3}}])
    counts = Counter(id[0] for ids in trainer.train(range(5)) for id in ids)
    assert counts == {"0": 30, "1": 10, "2": 10}


def test_a_releases_weight_is_shared_by_its_splits(team, make):
    rows.release(team.writer, "acme/two")
    rows.release(team.writer, "acme/one")
    pool = ["acme/two", {"environment": "acme/one", "split": "train"}]
    trainer = make(environments=pool, phases=[{"weights": {"acme/two@1.0": 1}}])
    assert Counter(task["environment"] for task in trainer.batch(0)["tasks"])["acme/one"] == 2


def test_each_environment_gets_the_difficulty_that_it_can_take(team, make):
    with_levels(team, "acme/sums", terms=[2, 3, 4], digits=[1, 2])
    with_levels(team, "acme/words", length=[3, 9])
    rows.release(team.writer, "acme/plain")
    levels = [1, {"terms": 2}]
    phases = [{"steps": 1, "config": {"difficulty": each, "max_steps": 9}} for each in levels]
    names = ["acme/sums", "acme/words", "acme/plain"]
    trainer = make(environments=names, batch_size=18, phases=phases)
    for step, wanted in enumerate([[1, 1, None], [{"terms": 2}, None, None]]):
        configs = {task["environment"]: task["config"] for task in trainer.batch(step)["tasks"]}
        assert [configs[name].get("difficulty") for name in names] == wanted
        assert all(config["max_steps"] == 9 for config in configs.values())


def test_a_phase_that_cannot_work_is_refused(team, make):
    with_levels(team, "acme/sums", terms=[2, 3, 4])
    rows.release(team.writer, "acme/plain")
    plain = {"environments": ["acme/plain"]}
    for phases, named in [
        ([{}, {}], "`phases[0]` would never end"),
        ([{"environments": ["acme/sum"]}], "Did you mean acme/sums?"),
        ([{"weights": {"acme/other": 1}}], "'acme/other'"),
        ([{"weights": {"acme/sums": 0}}], "weights"),
        ([plain | {"weights": {"acme/sums": 2}}], "not in that phase"),
        ([{"config": {"max_step": 3}}], "Did you mean `max_steps`?"),
        ([{"config": {"tool_error_rate": 2}}], "phases[0].config.tool_error_rate"),
        ([plain | {"config": {"difficulty": 1}}], "none of its environments has levels"),
        ([{"config": {"difficulty": {"digits": 1}}}], "varies 'digits'"),
        ([{"config": {"difficulty": {"terms": 3}}}], "go from 0 to 2"),
    ]:
        with pytest.raises(HubError) as refusal:
            make(environments=["acme/sums", "acme/plain"], phases=phases)
        assert refusal.value.status == 422 and named in str(refusal.value)
    with pytest.raises(HubError, match=r"`phases\[0\]` has only 6 tasks"):
        make(environments=["acme/sums", "acme/plain"], phases=[plain], batch_size=7)
