import sys

import pytest
from django.db import OperationalError

from accounts import encryption, tokens
from inference import hosted
from inference.models import Model
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from tests.evaluations import scored
from tests.hubs import eventually
from training.runs.launch import endings, watching
from training.runs.queue import steering

slow = pytest.mark.slow


def option(program, name):
    return program["arguments"][program["arguments"].index(name) + 1]


def test_a_run_gives_its_programs_what_they_need_and_no_secret_of_the_hubs(launch, monkeypatch):
    for name in "DATABASE_URL", "ROLLYARD_SECRET_KEY", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN":
        monkeypatch.setenv(name, "not-for-a-trainer")
    leak = "print(*os.environ.items(), sep='\\n')"  # As one line, it could be cut short.
    launched = launch(f"{leak}; wait_for(notes + '/go'); end('finished')")
    engine, trainer = launched.given("engine"), launched.given("trainer")
    assert "not-for-a-trainer" not in f"{engine} {trainer}"
    assert sorted(engine["base"]) == ["config.json", "model.safetensors"]
    assert engine["variables"]["CUDA_VISIBLE_DEVICES"] == ""
    assert "ROLLYARD_TOKEN" not in engine["variables"]
    assert trainer["arguments"][:4] == [sys.executable, "-P", "-m", "training.grpo"]

    model = Model.objects.get(training_run=launched.run)
    key, token = (trainer["variables"][f"ROLLYARD_{name}"] for name in ("ENGINE_KEY", "TOKEN"))
    assert model.url == option(trainer, "--engine-url")
    assert model.url == f"http://127.0.0.1:{option(engine, '--port')}/v1"
    assert encryption.decrypt(model.ciphertext) == key == engine["variables"]["ROLLYARD_ENGINE_KEY"]
    assert hosted.is_permit(key, model.url) and tokens.holder(token)

    launched.run.updates.create(step=0, groups=[], metrics={})
    eventually(Job.objects.filter(stage="On step 1", progress=0.01).exists)
    (launched.notes / "go").touch()
    assert launched.ended().status == "succeeded"
    assert "[secret token]" in launched.log and "[secret engine_key]" in launched.log
    assert token not in launched.log and key not in launched.log
    assert not tokens.holder(token) and not Model.objects.get(id=model.id).ciphertext


@slow
def test_its_stage_says_when_training_waits_for_an_evaluation(launch, team):
    launched = launch()
    benchmark = scored.benchmark(scored.release(team.writer))
    evaluation = scored.evaluation(team.writer, benchmark, "base", [], status="running")
    launched.run.held_out.create(steps=0, evaluation=evaluation)
    eventually(Job.objects.filter(stage="Evaluating the base model").exists)


def test_cancel_leaves_no_process(launch):
    launched = launch()
    launched.pids("trainer")
    lifecycle.cancel(launched.job)
    assert launched.ended().status == "cancelled"


@slow
def test_a_pause_is_passed_on_to_the_trainer(launch, team):
    launched = launch("wait_for('pause'); end('paused')")
    launched.pids("trainer")
    steering.pause(team.writer, launched.run)
    job = launched.ended()
    assert (job.status, job.pause_reason) == ("paused", f"{team.writer} paused it.")


@slow
def test_a_pause_does_not_wait_for_an_engine_that_is_still_starting(launch, team):
    launched = launch(engine="time.sleep(120)")
    launched.pids("engine")
    steering.pause(team.writer, launched.run)
    assert launched.ended().status == "paused"


@slow
@pytest.mark.parametrize(
    ("programs", "said"),
    [
        ({"trainer": "end('failed', 'No task is left.')"}, ["No task is left."]),
        ({"trainer": "1 / 0"}, ["The trainer ended with status 1.", "ZeroDivisionError"]),
        ({"trainer": "pass"}, ["The trainer ended with status 0. It wrote nothing."]),
        ({"trainer": "end('out_of_memory', 'It ran out of memory.')"}, ["ran out of memory"]),
        (
            {"engine": "print('ValueError: the cause', *range(50), sep='\\n'); sys.exit(3)"},
            ["The engine ended with status 3.", "ValueError: the cause\n...\n38\n", "48\n49"],
        ),
        (
            {"engine": "sys.exit('torch.OutOfMemoryError: CUDA out of memory.')"},
            ["The engine ran out of memory.", "smaller model", "CUDA out of memory"],
        ),
    ],
)
def test_a_failure_says_what_went_wrong(launch, programs, said):
    job = launch(**programs).ended()
    assert job.status == "failed"
    assert all(words in job.error for words in said), job.error


@slow
@pytest.mark.parametrize("name", ["engine", "trainer"])
@pytest.mark.parametrize(
    ("kills", "said"), [(0, "The {} was ended by SIGKILL."), (1, "The {} ran out of memory.")]
)
def test_a_kill_is_put_down_to_memory_only_if_the_kernel_counted_one(
    launch, monkeypatch, name, kills, said
):
    monkeypatch.setattr(endings, "kernel_kills", lambda: 7)
    launched = launch()
    launched.pids("trainer")
    monkeypatch.setattr(endings, "kernel_kills", lambda: 7 + kills)
    launched.process(name).kill()
    assert launched.ended().error.startswith(said.format(name))


@slow
def test_an_engine_that_never_becomes_ready_is_given_up(launch, monkeypatch):
    monkeypatch.setattr(watching, "STARTING_SECONDS", 0)
    assert launch(engine="time.sleep(120)").ended().error.startswith("The engine was still not")


@slow
def test_a_base_that_has_lost_its_weights_fails_the_run(launch, base):
    (base / "model.safetensors").unlink()
    assert launch().ended().error.endswith("could not be fetched. It has no model*.safetensors.")


@slow
@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_run_whose_keeper_is_ended_leaves_nothing_and_is_queued_again(launch, how):
    launched = launch()
    getattr(launched.process("trainer").parent(), how)()
    assert launched.ended().status == "queued"


@slow
def test_a_job_that_was_given_to_another_worker_leaves_no_process(launch):
    launched = launch()
    launched.pids("trainer")
    Job.objects.filter(id=launched.job.id).update(attempt=2)
    assert launched.ended().status == "running"


@slow
def test_an_outage_that_outlasts_the_lease_ends_the_processes(launch, monkeypatch):
    def fail(lease):
        lease.expires_at = 0
        raise OperationalError

    launched = launch()
    launched.pids("trainer")
    monkeypatch.setattr(Lease, "_renew", fail)
    assert launched.ended().status == "queued"
    assert "could not renew its lease" in launched.log


@slow
def test_a_trainer_that_lost_the_hub_is_tried_again(launch):
    launched = launch("end('interrupted', 'The hub cannot be reached.')")
    assert launched.ended().status == "queued"
    assert "The hub cannot be reached." in launched.log
