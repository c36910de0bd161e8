"""The update is the documented one. These also guard all that is assumed of TRL's internals."""

import math

import pytest
import torch
import trl
from msgspec.structs import replace

from tests.training.learning import tiny
from training.grpo import policies
from training.grpo.objective import Objective
from training.grpo.policies import Hardware
from training.grpo.rows import CannotLearn, Row, Update

pytestmark = pytest.mark.engine
either = pytest.mark.parametrize("lora_rank", [4, 0])


def by_hand(learner, rows, **options):
    loss = tiny.loss(learner.model, rows, **options)
    return loss.item(), tiny.flat(torch.autograd.grad(loss, list(learner.weights.values())))


def test_trl_is_the_version_that_these_tests_have_checked():
    assert trl.__version__ == "1.20.0"


@either
@pytest.mark.parametrize("temperatures", [[1.0], [0.6, 0, 1.4]])
def test_the_gradient_is_that_of_the_documented_loss(base, lora_rank, temperatures):
    learner = tiny.learner(base, lora_rank=lora_rank)
    rows = [
        row
        for seed, shift in enumerate([0, 0.1, 0.5, -0.5, -1.5])
        for temperature in temperatures
        for row in tiny.rows(learner.model, 4, seed, temperature=temperature, shift=shift)
    ]
    _, expected = by_hand(learner, rows)
    assert tiny.alike(expected, tiny.gradient(learner, rows))


def test_the_metrics_are_as_defined(base):
    learner = tiny.learner(base)
    rows = tiny.rows(learner.model, shift=-0.1)
    tokens = sum(sum(row.loss_mask) for row in rows)
    loss, gradient = by_hand(learner, rows)
    update = learner.update(rows)
    assert update.trained_tokens == tokens
    assert update.loss == pytest.approx(loss, abs=1e-5)
    assert update.gradient_norm == pytest.approx(gradient.norm().item(), rel=1e-4)
    assert update.logprob_gap == pytest.approx(0.1, abs=1e-4)
    assert update.entropy == pytest.approx(-sum(sum(row.logprobs) for row in rows) / tokens)


def test_masked_tokens_get_no_gradient(base):
    learner = tiny.learner(base, lora_rank=0)
    (row,) = tiny.rows(learner.model, 1)
    reaching = []

    def watch(_module, _inputs, states):
        if states.requires_grad:
            states.register_hook(lambda gradient: reaching.append(gradient[0].abs().sum(-1) > 0))

    learner.model.model.norm.register_forward_hook(watch)
    learner.update([row])
    # The state at each place predicts the next token.
    assert reaching[0].int().tolist() == [*row.loss_mask[1 : row.end], 0]


def test_what_is_recorded_for_a_masked_token_changes_nothing(base):
    first, second = tiny.learner(base), tiny.learner(base)
    rows = tiny.rows(first.model)
    noisy = [replace(row, logprobs=[each or -500.0 for each in row.logprobs]) for row in rows]
    assert first.update(rows) == second.update(noisy)
    assert torch.equal(tiny.weights(first), tiny.weights(second))


@either
def test_recorded_log_probabilities_change_the_update(base, lora_rank):
    first, second = (tiny.learner(base, lora_rank=lora_rank) for _ in range(2))
    exact, shifted = tiny.rows(first.model), tiny.rows(first.model, 3, shift=0.2)
    assert not tiny.alike(
        tiny.gradient(first, exact), tiny.gradient(second, shifted + exact[3:]), within=0.05
    )
    assert not torch.equal(tiny.weights(first), tiny.weights(second))


def test_an_update_makes_the_better_reply_likelier_and_the_worse_less_so(base):
    learner = tiny.learner(base)
    better = tiny.row(learner.model, [1, 2, 3, 4], [0, 0, 1, 1], 1)
    worse = tiny.row(learner.model, [1, 2, 5, 6], [0, 0, 1, 1], -1)
    learner.update([better, worse])
    assert tiny.logprobs(learner.model, better.token_ids)[2:].sum() > sum(better.logprobs)
    assert tiny.logprobs(learner.model, worse.token_ids)[2:].sum() < sum(worse.logprobs)


def test_a_forked_episode_counts_once(base):
    first, second = tiny.learner(base), tiny.learner(base)
    ids, others = list(range(10, 18)), tiny.rows(first.model, 2)
    whole = [tiny.row(first.model, ids, [0, 0, 1, 1, 0, 1, 1, 1], 1.5)]
    forked = [
        tiny.row(first.model, ids[:4], [0, 0, 1, 1], 1.5),
        tiny.row(first.model, ids, [0, 0, 0, 0, 0, 1, 1, 1], 1.5),
    ]
    assert tiny.alike(tiny.gradient(first, whole + others), tiny.gradient(second, forked + others))


@pytest.mark.parametrize("tokens", [1, 40])
def test_micro_batches_do_not_change_the_update(base, tokens):
    whole, cut = tiny.learner(base), tiny.learner(base, micro_batch_tokens=tokens)
    rows = tiny.rows(whole.model, 7)
    assert tiny.alike(tiny.gradient(whole, rows), tiny.gradient(cut, rows))


def test_rows_with_no_advantage_still_count_in_the_mean(base):
    learner = tiny.learner(base)
    first, *rest = tiny.rows(learner.model)
    rows = [first, *(replace(row, advantage=0.0) for row in rest)]
    assert tiny.alike(by_hand(learner, rows)[1], tiny.gradient(learner, rows))


def test_a_step_with_nothing_to_teach_leaves_the_weights(base):
    learner = tiny.learner(base)
    rows = tiny.rows(learner.model)
    learner.update(rows)  # The optimiser now has momentum.
    before = tiny.weights(learner)
    assert learner.update([]) == learner.update([Row([1, 2], [0, 0], [0, 0], 1)]) == Update()
    flat = learner.update([replace(row, advantage=0.0) for row in rows])
    assert flat.entropy > 0 == flat.gradient_norm
    assert torch.equal(before, tiny.weights(learner))


@either
def test_the_kl_term_pulls_toward_the_base(base, lora_rank):
    learner = tiny.learner(base, lora_rank=lora_rank, kl_weight=0.5)
    learner.update(tiny.rows(learner.model, temperature=0.8))
    rows = [replace(row, advantage=0.0) for row in tiny.rows(learner.model, temperature=0.8)]
    reference = policies.load(base, None, torch.float32)
    loss, expected = by_hand(learner, rows, reference=reference, kl_weight=0.5)
    assert loss > 0
    assert tiny.alike(expected, tiny.gradient(learner, rows), within=1e-3)


@pytest.mark.parametrize("beyond", [1024, 0])
@pytest.mark.parametrize(
    ("family", "shape"),
    [
        ("llama", {"attention_dropout": 0.5}),
        ("gpt2", {"resid_pdrop": 0.5}),
        ("qwen3", {"head_dim": 16}),
        ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}),
        ("gemma2", {"head_dim": 16, "sliding_window": 4, "final_logit_softcapping": 2.0}),
    ],
)
@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
def test_the_trainer_agrees_with_a_plain_pass_and_has_no_dropout(tmp_path, family, shape, beyond):
    base = tiny.save(tmp_path, family, **shape)
    learner = tiny.learner(base, hardware=Hardware(recomputes_beyond=beyond))
    update = learner.update(tiny.rows(policies.load(base, None, torch.float32)))
    assert update.logprob_gap < 1e-4 < update.gradient_norm


@either
def test_gradient_checkpointing_runs_each_layer_twice_for_the_same_gradient(base, lora_rank):
    plain = tiny.learner(base, lora_rank=lora_rank)
    saving = tiny.learner(base, hardware=Hardware(recomputes_beyond=0), lora_rank=lora_rank)
    rows, passes = tiny.rows(plain.model), []
    mlp = next(each for name, each in saving.model.named_modules() if name.endswith("mlp"))
    mlp.register_forward_pre_hook(lambda *_: passes.append(1))
    assert tiny.alike(tiny.gradient(plain, rows), tiny.gradient(saving, rows))
    assert len(passes) == 2


@either
def test_in_bfloat16_the_trained_weights_stay_in_float32(base, lora_rank):
    plain = tiny.learner(base, lora_rank=lora_rank)
    half = tiny.learner(base, hardware=Hardware(False, True, 0), lora_rank=lora_rank)
    rows = tiny.rows(plain.model)
    assert {each.dtype for each in half.weights.values()} == {torch.float32}
    exact, rounded = tiny.gradient(plain, rows), tiny.gradient(half, rows)
    assert tiny.alike(exact, rounded, within=0.2)
    assert not tiny.alike(exact, rounded, within=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@either
def test_a_gpu_finds_about_the_gradient_that_a_cpu_does(base, lora_rank):
    learner = tiny.learner(base, hardware=Hardware.found(), lora_rank=lora_rank)
    rows = tiny.rows(learner.model)
    assert learner.model.device.type == "cuda"
    assert tiny.alike(by_hand(learner, rows)[1], tiny.gradient(learner, rows), within=0.2)


def test_an_update_that_is_not_finite_is_never_applied_and_the_third_ends_the_run(base):
    learner, unharmed = tiny.learner(base), tiny.learner(base)
    rows = tiny.rows(learner.model)
    overflowing = [replace(row, advantage=-math.ldexp(1, 127)) for row in rows]
    for _ in range(2):
        assert learner.update(overflowing).loss is None
    learner.update(rows)
    unharmed.update(rows)
    learner.update(overflowing)
    learner.update(overflowing)
    with pytest.raises(CannotLearn, match="not finite in 3 updates"):
        learner.update(overflowing)
    assert torch.equal(tiny.weights(learner), tiny.weights(unharmed))


@pytest.mark.parametrize("token", [-1, 96])
def test_an_id_outside_the_vocabulary_is_refused(base, token):
    with pytest.raises(CannotLearn, match="outside the model's 96 tokens"):
        tiny.learner(base).update([Row([1, token], [0, 1], [0, -1], 1)])


def test_trl_sends_no_telemetry(base, monkeypatch):
    sent = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *a, **k: sent.append(k))
    tiny.learner(base)
    assert not sent
    monkeypatch.delattr(Objective, "_send_telemetry")
    tiny.learner(base)
    assert sent
