from inference.models import Model
from jobs import lifecycle
from tests.training.runs import staged


def served(run):
    return Model.objects.get(id=run.model_id).served_as


def test_a_step_is_stored_and_moves_the_model_to_its_weights(run, trainer, writer):
    trainer.step(0, 1, reward=0.25)
    steps = writer.get("/steps")["results"]
    assert [(each["step"], each["metrics"]["reward"]) for each in steps] == [(0, 0.25), (1, 0.25)]
    assert (writer.get()["steps_done"], served(run)) == (2, "step-2")


def test_a_step_that_is_reported_again_replaces_itself_and_those_after_it(run, trainer):
    trainer.step(0, 1, 2, reward=0)
    trainer.step(1, reward=1)
    assert [each["metrics"]["reward"] for each in trainer.get("/steps")["results"]] == [0, 1]
    assert served(run) == "step-2"


def test_steps_leave_no_gap_and_stay_within_the_plan(run, trainer):
    report = {"groups": [], "metrics": {}, "weights": "step-1"}
    codes = [trainer.post("/steps", step=step, **report).json()["code"] for step in (1, -1, 10)]
    assert codes == ["wrong_step", "invalid", "invalid"]
    assert trainer.post("/weights", steps=1, weights="step-1").json()["code"] == "wrong_step"
    assert (trainer.get()["steps_done"], served(run)) == (0, run.base)


def test_a_new_attempt_forgets_what_lies_beyond_its_weights(run, trainer):
    trainer.step(0, 1, 2)
    for steps in 1, 3:
        trainer.checkpoint(steps)
        trainer.evaluate(steps)
    second = staged.Trainer.of(run)
    staged.sure(second.post("/weights", steps=1, weights="step-1"))
    now = second.get()
    assert (now["steps_done"], now["checkpoint"]["steps"], served(run)) == (1, 1, "step-1")
    assert [each["steps"] for each in second.get("/evaluations")["results"]] == [1]
    assert trainer.post("/weights", steps=0, weights="base").status_code == 401


def test_only_its_own_trainer_reports_and_only_while_it_runs(start, run, trainer, writer):
    stranger = staged.Trainer(staged.Trainer.of(start()).http, run.id)
    for caller in writer, stranger:
        assert caller.post("/weights", steps=0, weights="base").status_code == 403
        assert caller.put(0, "a", b"a").status_code == 403
    lifecycle.cancel(run.job)
    assert trainer.post("/weights", steps=0, weights="base").json()["code"] == "not_running"
