import pytest

from evaluations.models import Evaluation
from inference.models import Model
from jobs import lifecycle
from jobs.models import Job
from tests import rows
from tests.evaluations import scored
from tests.training.runs import staged
from tests.training.runs.staged import sure
from training.runs import clearing

pytestmark = pytest.mark.slow

HELD_OUT = "[tasks]\nheld_out = ['test']\n"


def finish(part, *rewards):
    """Give an evaluation the trials that its job would have played."""
    real = Evaluation.objects.get(id=part["id"])
    played = scored.evaluation(real.created_by, real.benchmark, "stand-in", rewards)
    played.trials.update(evaluation=real)
    played.delete()
    Evaluation.objects.filter(id=real.id).update(status="complete", ended_at=played.ended_at)


def board(user, run):
    id = run.benchmarks.get(release__environment__name="quiz").id
    path = f"/api/v1/environments/acme/quiz/leaderboard?benchmark={id}"
    return [(row["model"], row["retired"]) for row in sure(rows.program(user).get(path))["results"]]


def scores(caller):
    return [caller.get()[name] for name in ("before", "after")]


def test_each_evaluated_checkpoint_is_a_row_of_the_leaderboard(team, run, trainer, writer):
    finish(*trainer.evaluate(0)["evaluations"], 0, 0, 0)
    trainer.step(0)
    last = trainer.evaluate(1)
    assert (last["status"], scores(writer)) == ("running", [0, None])
    assert trainer.evaluate(1) == last
    model = Evaluation.objects.get(id=last["evaluations"][0]["id"]).model
    assert (model.url, model.served_as, model.has_key) == (staged.ENGINE, "step-1", True)
    finish(*last["evaluations"], 1, 1, 1)
    clearing.sweep()
    assert scores(writer) == [0, 1]
    assert board(team.outsider, run) == [(f"acme/{run.label}-step-{n}", True) for n in (1, 0)]
    listed = writer.http.get("/api/v1/models").json()["results"]
    assert [model["name"] for model in listed] == ["acme/stand-in"]
    trainer.step(1)
    assert scores(writer) == [0, None]


def test_several_environments_have_a_score_only_once_each_has_one(team, start):
    scored.release(team.writer, "acme/other", tasks=3, manifest=HELD_OUT)
    trainer = staged.Trainer.of(start(environments=["acme/quiz", "acme/other"]))
    first, second = trainer.evaluate(0)["evaluations"]
    finish(first, 1, 1, 1)
    Evaluation.objects.filter(id=second["id"]).update(status="incomplete")
    (found,) = trainer.get("/evaluations")["results"]
    assert (found["status"], found["score"], scores(trainer)) == ("incomplete", None, [None, None])
    finish(second, 0.5, 0.5, 0.5)
    assert scores(trainer) == [0.75, None]


def test_with_nothing_held_out_there_is_no_score(team, start):
    scored.release(team.writer, "acme/open", tasks=3, manifest="[tasks]\nheld_out = []\n")
    for wanted in {"environments": ["acme/open"]}, {"held_out": False}:
        trainer = staged.Trainer.of(start(**wanted))
        assert trainer.evaluate(0)["evaluations"] == trainer.get("/evaluations")["results"] == []
        assert scores(trainer) == [None, None]


@pytest.mark.parametrize(("private", "is_shown"), [(None, False), (True, False), (False, True)])
def test_a_private_environment_keeps_a_runs_rows_private_unless_told(
    team, start, private, is_shown
):
    scored.release(team.writer, "acme/secret", tasks=3, manifest=HELD_OUT, private=True)
    run = start(environments=["acme/secret", "acme/quiz"], private=private)
    for part in staged.Trainer.of(run).evaluate(0)["evaluations"]:
        finish(part, 1, 1, 1)
    assert (len(board(team.reader, run)), len(board(team.outsider, run))) == (1, is_shown)
    assert "secret" not in run.label


@pytest.mark.parametrize("status", ["paused", "queued"])
def test_an_evaluation_stops_with_its_engine_and_goes_on_with_the_next(run, trainer, status):
    (part,) = trainer.evaluate(0)["evaluations"]
    clearing.sweep()
    assert Evaluation.objects.get().status == "running"
    Job.objects.filter(id=run.job_id).update(status=status)
    clearing.sweep()
    assert Evaluation.objects.get().status == "cancelled"
    assert not Model.objects.exclude(ciphertext="")
    assert staged.Trainer.of(run).evaluate(0)["evaluations"] == [part]
    assert Evaluation.objects.get().model.url == staged.ENGINE


def test_the_end_of_a_run_stops_its_evaluations_and_retires_its_models(run, trainer):
    trainer.evaluate(0)
    lifecycle.cancel(run.job)
    assert (Evaluation.objects.get().status, Model.objects.in_use().count()) == ("cancelled", 0)


def test_weights_that_were_lost_do_not_stand_for_those_that_follow(team, run, trainer):
    trainer.step(0)
    finish(*trainer.evaluate(1)["evaluations"], 1, 1, 1)
    again = staged.Trainer.of(run)
    sure(again.post("/weights", steps=0, weights="base"))
    again.step(0)
    finish(*again.evaluate(1)["evaluations"], 0, 0, 0)
    assert scores(again) == [None, 0]
    assert board(team.outsider, run) == [(f"acme/{run.label}-step-1", False)]


def test_a_registered_checkpoint_keeps_its_row_under_its_new_name(team, run, trainer, writer):
    trainer.checkpoint(0)
    (part,) = trainer.evaluate(0)["evaluations"]
    assert writer.post("/checkpoints/0/model", name="best").json()["code"] == "evaluating"
    finish(part, 1, 1, 1)
    sure(writer.post("/checkpoints/0/model", name="best"))
    lifecycle.cancel(run.job)
    assert board(team.outsider, run) == [("acme/best", False)]
    model = Model.objects.get(name="best")
    assert (model.has_key, model.evaluations.get().served_as) == (False, model.served_as)
