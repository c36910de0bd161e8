import json
from pathlib import Path

import peft
import pytest
import torch
import transformers

from inference.engine import adapters
from tests.inference.engine.real import untrained
from tests.training.learning import tiny
from training.grpo import policies
from training.grpo.rows import CannotLearn
from training.runs.checkpoints import sizing

pytestmark = pytest.mark.engine
either = pytest.mark.parametrize("lora_rank", [4, 0])


def checkpoint(learner, folder):
    learner.save_weights(folder)
    learner.save_state(folder)
    return folder


def train(learner, *seeds):
    return [learner.update(tiny.rows(learner.model, seed=seed)) for seed in seeds]


@either
@pytest.mark.parametrize("before", [(), (1, 2)])
def test_resuming_equals_not_stopping(tmp_path, lora_rank, before):
    base = tiny.save(tmp_path / "base", tie_word_embeddings=True)
    steady, resumed = (tiny.learner(base, lora_rank=lora_rank, kl_weight=0.1) for _ in range(2))
    train(steady, *before)
    resumed.restore(checkpoint(steady, tmp_path / "saved"))
    assert train(resumed, 3, 4) == train(steady, 3, 4)
    assert torch.equal(tiny.weights(resumed), tiny.weights(steady))


def test_without_the_optimisers_state_resuming_would_differ(base, tmp_path):
    steady, forgetful = tiny.learner(base), tiny.learner(base)
    steady.save_state(tmp_path)
    train(steady, 1, 2)
    steady.save_weights(tmp_path)
    forgetful.restore(tmp_path)
    train(steady, 3)
    train(forgetful, 3)
    assert not tiny.alike(tiny.weights(steady), tiny.weights(forgetful))


def test_the_seed_decides_the_adapters_first_weights(base):
    first, again, other = (tiny.weights(tiny.learner(base, seed=seed)) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@either
def test_plain_transformers_and_peft_load_the_weights(base, tmp_path, lora_rank):
    learner = tiny.learner(base, lora_rank=lora_rank)
    train(learner, 1)
    learner.save_weights(tmp_path)
    loader = peft.AutoPeftModelForCausalLM if lora_rank else transformers.AutoModelForCausalLM
    ids = list(range(12))
    trained = tiny.logprobs(learner.model, ids)
    assert tiny.alike(trained, tiny.logprobs(loader.from_pretrained(tmp_path), ids), 1e-6)
    assert not tiny.alike(trained, tiny.logprobs(untrained.model(), ids))
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).chat_template == tiny.TEMPLATE


def test_the_engine_takes_the_adapter(base, tmp_path):
    tiny.learner(base).save_weights(tmp_path)
    assert adapters.read(untrained.model(), tmp_path)


def test_the_engine_takes_the_adapter_of_a_mixture_of_experts(tmp_path):
    shape = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    base = tiny.save(tmp_path / "base", "qwen3_moe", **shape)
    tiny.learner(base).save_weights(tmp_path / "adapter")
    model = policies.load(base, None, torch.float32)
    linear = {each for each in model.model.modules() if isinstance(each, torch.nn.Linear)}
    assert set(adapters.read(model, tmp_path / "adapter").updates) == linear


@either
def test_a_checkpoint_holds_no_pickle(base, tmp_path, lora_rank):
    learner = tiny.learner(base, lora_rank=lora_rank)
    train(learner, 1)
    files = [each for each in checkpoint(learner, tmp_path).rglob("*") if each.is_file()]
    assert {each.suffix for each in files} == {".safetensors", ".json", ".jinja"}


@pytest.mark.parametrize(("saved", "wanted"), [(4, 8), (0, 4), (4, 0)])
def test_a_checkpoint_of_another_shape_is_refused(base, tmp_path, saved, wanted):
    checkpoint(tiny.learner(base, lora_rank=saved), tmp_path)
    with pytest.raises(CannotLearn, match="checkpoint"):
        tiny.learner(base, lora_rank=wanted).restore(tmp_path)


@pytest.mark.parametrize("name", ["adapter_model.safetensors", "state/optimizer.safetensors"])
def test_a_file_that_was_cut_short_is_named(base, tmp_path, name):
    learner = tiny.learner(base)
    train(learner, 1)
    path = checkpoint(learner, tmp_path) / name
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(CannotLearn, match=f"{path.name} could not be read"):
        learner.restore(tmp_path)


@pytest.mark.parametrize("rank", [0, 4])
def test_a_checkpoint_is_little_larger_than_the_hub_foresaw(base, tmp_path, rank):
    learner = tiny.learner(base, lora_rank=rank)
    train(learner, 1)
    stored = sum(path.stat().st_size for path in checkpoint(learner, tmp_path).rglob("*.*"))
    foreseen = sizing.least_bytes(json.loads(Path(base, "config.json").read_text()), rank)
    assert 0.7 * stored < foreseen <= stored


def test_pickled_weights_are_not_read(tmp_path):
    base = tiny.save(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(untrained.model().state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(CannotLearn, match="needs weights in safetensors"):
        tiny.learner(base)


def with_own_code(folder, model_type):
    base, mark = tiny.save(folder), folder / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    code = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    for name, more in [
        ("config.json", {"model_type": model_type, "auto_map": code}),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["own.Slow", "own.Fast"]}}),
    ]:
        path = Path(base, name)
        path.write_text(json.dumps(json.loads(path.read_text()) | more))
    return base, mark


def test_a_model_that_needs_its_own_code_is_refused(tmp_path):
    base, mark = with_own_code(tmp_path, "homemade")
    with pytest.raises(CannotLearn, match="an architecture that transformers has"):
        tiny.learner(base)
    assert not mark.exists()


def test_code_that_a_model_only_offers_is_not_run(tmp_path):
    base, mark = with_own_code(tmp_path, "llama")
    assert train(tiny.learner(base, lora_rank=0, kl_weight=0.1), 1)[0].gradient_norm
    assert not mark.exists()


def test_a_model_with_weights_missing_is_refused(tmp_path):
    base = tiny.save(tmp_path)
    untrained.model(num_hidden_layers=3).config.save_pretrained(tmp_path)
    with pytest.raises(CannotLearn, match="lacks weights"):
        policies.load(base, None, torch.float32)
