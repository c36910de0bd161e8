"""What users may not do to an open run, and what its trainer may not do at all."""

import pytest

from environments.builds import judging
from environments.manifest import BadManifest
from inference import lookup, registry
from jobs import lifecycle
from rollyard import HubError
from tests import rows
from tests.evaluations import scored
from tests.training.runs import staged
from tests.training.runs.staged import sure

JUDGE, SERVED = "http://127.0.0.1:9001/v1", "http://127.0.0.1:9002/v1"


def send(caller, method, path, **body):
    return getattr(caller.http, method)(f"/api/v1/{path}", body, content_type="application/json")


def calling(user, name, model):
    manifest = f"[tasks]\nheld_out = ['test']\n[harness.models]\nuser = '{model}'\n"
    return scored.release(user, name, tasks=3, manifest=manifest)


@pytest.fixture
def run(team, quiz, start):
    registry.add(team.writer, "acme/judge", JUDGE, served_as="Llama-3")
    calling(team.writer, "acme/chat", "judge")
    return start(environments=["acme/chat", "acme/quiz"])


def test_a_judge_of_the_base_models_family_is_allowed_with_a_warning(writer):
    (warning,) = writer.get()["warnings"]
    assert "acme/judge is of the same family" in warning


def test_a_changed_judge_costs_a_score_and_not_the_run(run, trainer, writer):
    sure(send(writer, "patch", "models/acme/judge", served_as="Llama-4"))
    assert trainer.evaluate(0)["status"] == "incomplete"
    assert trainer.get("/evaluations")["results"] == []
    assert "now served as 'Llama-4'" in run.job.log_after()[0]


def test_no_environment_can_name_the_weights_in_training(team, run, trainer):
    for name in str(run.model), trainer.evaluate(0)["model"]:
        with pytest.raises(HubError, match="never judges"):
            lookup.find_owned(team.organisation, name)
    with pytest.raises(BadManifest, match="never judges"):
        judging.require_models(calling(team.writer, "acme/vain", run.model.name))


@pytest.mark.parametrize("url", [staged.ENGINE, "http://localhost:9009/other/v1"])
def test_no_model_can_be_pointed_at_a_runs_engine(trainer, writer, url):
    added = send(writer, "post", "models", name="acme/twin", url=url)
    changed = send(writer, "patch", "models/acme/judge", url=url)
    assert added.json()["code"] == changed.json()["code"] == "in_training"
    assert writer.http.get("/api/v1/models/acme/judge").json()["url"] == JUDGE


def test_a_checkpoint_judges_its_environments_only_after_its_run(run, trainer, writer):
    trainer.checkpoint(0)
    as_the_judge = {"url": JUDGE, "served_as": "Llama-3"}
    refused = [writer.post("/checkpoints/0/model", **as_the_judge)]
    sure(writer.post("/checkpoints/0/model", name="early", url=SERVED, served_as="early"))
    refused.append(send(writer, "patch", "models/acme/judge", url=SERVED, served_as="early"))
    refused.append(send(writer, "patch", "models/acme/early", **as_the_judge))
    for name in "judge", "early":
        send(writer, "delete", f"models/acme/{name}")
    refused.append(writer.post("/checkpoints/0/model", name="judge"))
    assert [each.json()["code"] for each in refused] == ["in_training"] * 4
    lifecycle.cancel(run.job)
    sure(writer.post("/checkpoints/0/model", name="judge"))


def test_users_leave_an_open_runs_model_and_curriculum_alone(run, trainer, writer):
    model, curriculum = f"models/{run.model}", f"curricula/{run.curriculum_id}"
    refused = [
        send(writer, "patch", model, served_as="other"),
        send(writer, "delete", model),
        send(writer, "post", "recordings", model=str(run.model)),
        send(writer, "post", "evaluations", model=str(run.model), environment="acme/quiz"),
        send(writer, "delete", curriculum),
        send(writer, "post", f"{curriculum}/batches", step=0),
        send(writer, "post", f"{curriculum}/results", step=0, groups=[]),
    ]
    assert [each.json()["code"] for each in refused] == ["in_training"] * len(refused)
    assert sure(send(trainer, "post", f"{curriculum}/batches", step=0))["tasks"]
    sure(send(trainer, "post", "recordings", model=str(run.model)))


def test_a_trainers_token_does_its_own_runs_work_and_no_more(quiz, run, trainer, start):
    other = start()
    wishes = [
        *(("post", path) for path in ("training", "releases", "tokens", "evaluations", "models")),
        *(("get", path) for path in ("training", f"training/{other.id}")),
        ("post", f"curricula/{other.curriculum_id}/batches"),
        ("post", f"training/{run.id}/checkpoints/0/model"),
        ("delete", f"training/{run.id}"),
        ("get", "environments/acme/quiz/tasks"),
        ("get", "environments/acme/quiz/archive"),
    ]
    assert {send(trainer, *wish).json()["code"] for wish in wishes} == {"forbidden"}
    assert trainer.http.get("/pypi/acme/simple/").status_code == 403
    for model in "acme/judge", str(other.model):
        assert send(trainer, "post", "recordings", model=model).status_code == 403


def test_a_trainer_reads_no_held_out_episode_though_its_user_played_it(team, quiz, trainer, writer):
    own, held_out = (rows.episode(team.writer, quiz, split=split) for split in ("train", "test"))
    others = rows.episode(team.owner, quiz)
    for below in "", "/steps":
        paths = [f"episodes/{each.id}{below}" for each in (own, held_out, others)]
        assert [send(trainer, "get", path).status_code for path in paths] == [200, 404, 404]
        assert {send(writer, "get", path).status_code for path in paths} == {200}
    assert [each["id"] for each in sure(send(trainer, "get", "episodes"))["results"]] == [
        str(own.id)
    ]
