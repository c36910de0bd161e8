"""A tiny random model, through a real hub, its queue, the built-in engine and the trainer."""

from collections import Counter
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from tests.hubs import FIXTURES, alive, eventually
from tests.training.hosted.hosted import Run

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.timeout(900)]

STEPS = 7
# Of an episode's three turns, the second goes on from the first, and the third forks.
HARNESS = {"max_tokens": 8, "context": "last", "keep_turns": 1, "temperature": 0.8}
PLAN = {"batch_size": 3, "group_size": 4, "learning_rate": 0.003, "harness": HARNESS}


@pytest.fixture(scope="module")
def start(owner, vowels, base):
    def start(*splits, environment=vowels, **more):
        pool = [{"environment": environment, "split": split} for split in splits or ["train"]]
        usual = {"steps": STEPS, "checkpoint_every": 3, "lora_rank": 4, "held_out": False}
        return Run(owner, environments=pool, base=base, **PLAN | usual | more)

    return start


@pytest.fixture(scope="module")
def unbroken(start):
    run = start()
    run.until_it_is("succeeded")
    return run


def adapter(run, folder):
    weights = load_file(run.download(folder / run.id) / "adapter_model.safetensors")
    return torch.cat([weights[name].flatten() for name in sorted(weights) if "lora_B" in name])


def assert_alike(run, other, folder):
    """The engine's rounding depends on who shares a batch, so they are not equal to the bit."""
    assert run.history() == other.history()
    assert len(run.history()) == len(run.listed("steps")) == STEPS
    own, theirs = adapter(run, folder), adapter(other, folder)
    assert theirs.norm() > 0.1  # It begins at 0.
    assert (own - theirs).norm() < 1e-3 * theirs.norm()


def assert_sampled_by(model, sequences):
    assert sequences
    for each in sequences:
        ids, trained = torch.tensor(each["token_ids"]), torch.tensor(each["loss_mask"][1:]) == 1
        logits = model(ids[None]).logits[0, :-1] / HARNESS["temperature"]
        own = logits.log_softmax(-1).gather(-1, ids[1:, None])[:, 0]
        assert (own - torch.tensor(each["logprobs"][1:]))[trained].abs().max() < 1e-3


def versions(sequences):
    return {span["version"] for each in sequences for span in each["weight_versions"]}


def last_evaluated_sequences(run):
    (evaluation,) = run.listed("evaluations")[-1]["evaluations"]
    return run.sequences(evaluation=evaluation["id"], include_held_out=True)


def test_a_run_trains_on_what_did_not_fail_and_reaches_the_leaderboard(
    owner, start, vowels, base, tmp_path
):
    phases = [{"steps": 2}, {"config": {"max_steps": 5}, "harness": {"max_tokens": 5}}]
    run = start("rough", steps=4, evaluate_every=2, phases=phases, held_out={"limit": 4})
    ended = run.until_it_is("succeeded")

    kinds = Counter()
    for step, groups in zip(run.listed("steps"), run.groups(), strict=True):
        number, metrics = step["step"], step["metrics"]
        sequences = [each for group in groups for each in run.sequences(group=group["id"])]
        assert versions(sequences) == {f"step-{number}" if number else base}
        assert metrics["trained_tokens"] == sum(sum(each["loss_mask"]) for each in sequences)
        assert metrics["logprob_gap"] < 1e-3 < metrics["gradient_norm"]
        unranked = sum(group["advantages"].count(None) for group in groups)
        assert metrics["left_out"] == {"failed": unranked} and unranked >= 4
        calls = [call for each in sequences for call in each["calls"]]
        assert {call["sampling"]["max_tokens"] for call in calls} == {8 if number < 2 else 5}
        episodes = [episode for group in groups for episode in group["episodes"]]
        assert {each["config"]["max_steps"] for each in episodes} == {1000 if number < 2 else 5}
        kinds["forked"] += sum(each["fork"] is not None for each in sequences)
        kinds["joined"] += sum(len(each["weight_versions"]) > 1 for each in sequences)
        kinds["provoked"] += sum(each["status"] == "failed" for each in sequences)
    assert min(kinds.values()) > 0, kinds
    assert owner.get(f"recordings/{sequences[0]['recording']}")["status"] == "closed"

    scores = run.listed("evaluations")
    assert [(each["steps"], each["status"]) for each in scores] == [
        (steps, "complete") for steps in (0, 2, 4)
    ]
    assert (ended["before"], ended["after"]) == (scores[0]["score"], scores[-1]["score"])
    board = owner.http.get(f"/api/v1/environments/{vowels}/leaderboard").text
    assert all(each["model"] in board for each in scores)

    plain = transformers.AutoModelForCausalLM.from_pretrained(base)
    trained = peft.PeftModel.from_pretrained(plain, run.download(tmp_path))
    assert_sampled_by(trained, last_evaluated_sequences(run))


def test_every_weight_can_be_trained_and_a_pause_loses_nothing(start, base, tmp_path):
    run = start(lora_rank=0, checkpoint_every=100, held_out={"limit": 2})
    run.until(lambda found: found["steps_done"])
    run.ask("pause")
    paused = run.until_it_is("paused")
    assert paused["checkpoint"]["steps"] == paused["steps_done"] < STEPS
    assert not run.trainers()
    before = run.listed("steps")
    run.ask("resume")
    run.until_it_is("succeeded")

    steps = run.listed("steps")
    assert steps[: len(before)] == before
    assert max(step["metrics"]["logprob_gap"] for step in steps) < 1e-3
    trained = transformers.AutoModelForCausalLM.from_pretrained(run.download(tmp_path))
    assert_sampled_by(trained, sequences := last_evaluated_sequences(run))
    assert versions(sequences) == {f"step-{STEPS}"}
    with pytest.raises(AssertionError):
        assert_sampled_by(transformers.AutoModelForCausalLM.from_pretrained(base), sequences)


def test_going_on_after_its_worker_was_killed_equals_not_stopping(owner, start, unbroken, tmp_path):
    run = start()
    run.until(lambda found: found["steps_done"] > 3)
    trainer, cut_off = run.hold_in_mid_play()
    first_tries = run.listed("steps")
    trainer.parent().parent().kill()
    run.until_it_is("succeeded")

    assert not alive([trainer]) and not run.live_episodes()
    assert "failed" in {owner.get(f"episodes/{each['id']}")["status"] for each in cut_off}
    assert run.listed("steps")[:3] == first_tries[:3]
    assert "Going on from the checkpoint" in run.log()
    assert_alike(run, unbroken, tmp_path)


def test_two_processes_train_as_one_does_through_a_restart_of_the_gateway(
    owner, start, unbroken, tmp_path
):
    run = start(processes=2)
    run.until(lambda found: found["steps_done"])
    trainers = run.trainers()
    assert len(trainers) == 2
    owner.hub.service("gateway").terminate()
    eventually(lambda: not alive(trainers), 600)
    run.until_it_is("succeeded")
    assert "Going on from the checkpoint" not in run.log()
    assert_alike(run, unbroken, tmp_path)


def test_old_weights_are_deleted_and_a_cancel_leaves_nothing(start):
    run = start(steps=1000)
    run.until(lambda found: found["steps_done"] > 2)
    trainer, _ = run.hold_in_mid_play()
    folder, worker = Path(trainer.cwd()), trainer.parent().parent()
    assert not (folder / "weights" / "step-1").exists() and any((folder / "weights").iterdir())
    processes = worker.children(recursive=True)
    assert len(processes) >= 4  # Each has a keeper.
    run.ask("cancel")
    assert run.read()["status"] == "cancelled"
    eventually(lambda: not alive(processes) and not folder.exists())
    eventually(lambda: not run.live_episodes())


def test_an_unhealthy_environment_pauses_it_and_nothing_to_learn_from_ends_it(owner, start):
    brittle = owner.publish(FIXTURES / "vowels", "--name", "brittle")
    health = f"/api/v1/environments/{brittle}/health"
    owner.http.patch(health, json={"threshold": 0.05}).raise_for_status()
    run = start("broken", environment=brittle, steps=1000)
    assert "unhealthy" in run.until_it_is("paused")["waiting"]
    assert not run.trainers()

    owner.http.patch(health, json={"threshold": 1}).raise_for_status()
    error = run.until_it_is("failed")["error"]
    assert "No episode of the last 5 steps could be trained on: 60 failed." in error
    assert "KeyError" in error
