"""Adapters against PEFT's own forward pass, and checkpoints against transformers'."""

import asyncio
import json

import peft
import pytest
import safetensors.torch
import torch
from msgspec.structs import replace

from inference.engine import adapters, loading
from inference.engine.sequences import Sequence
from inference.engine.shapes import CannotServe, Sampling
from rollyard import HubError
from tests.inference.engine.real import untrained
from tests.inference.engine.real.test_batching import (
    DEVICE,
    FAMILIES,
    expected_logprobs,
    mixed_orders,
    reported_logprobs,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.engine,
    pytest.mark.filterwarnings("ignore:::peft"),
]

ALL = {"r": 4, "lora_alpha": 8, "target_modules": "all-linear"}
UNEVEN = ALL | {
    "use_rslora": True,
    "rank_pattern": {r"1\..*(q_proj|c_fc)": 2},
    "alpha_pattern": {"v_proj": 3, "c_proj": 3},
}
HEAD = {"r": 2, "lora_alpha": 5, "target_modules": ["lm_head"]}


def adapted(folder, settings, family="llama", seed=1, **shape):
    base = untrained.model(family, **FAMILIES[family] | shape)
    torch.manual_seed(seed)
    config = peft.LoraConfig(**{"init_lora_weights": False} | settings)
    model = peft.get_peft_model(base, config).eval()
    model.save_pretrained(folder)
    return model.to(DEVICE)


def retrained(folder, family="llama", **shape):
    model = untrained.model(family, **FAMILIES[family] | shape)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return model.to(DEVICE)


def serve(root, family="llama", **options):
    model = untrained.model(family, **FAMILIES[family]).to(DEVICE)
    options = loading.Options(cache_mb=8, load_from=root, **options)
    return loading.assemble("tiny", model, untrained.tokenizer(), options)


def load(engine, kind, name, path=None):
    asyncio.run(engine.versions.load(kind, name, path or name, replace=True))


def begin(engine, name, order, turns=2):
    heard, version = [], engine.versions.find(name)
    options = {"decode": engine.prompter.decode, "end_ids": frozenset(), "version": version}
    engine.scheduler.submit([Sequence(0, *order, heard.append, **options)])
    for _ in range(turns):
        engine.scheduler.turn()
    return heard


def finish(engine):
    while any(engine.scheduler.load.values()):
        engine.scheduler.turn()


def error(model, order, heard):
    return (reported_logprobs([heard]) - expected_logprobs(model, [order], [heard])).abs().max()


@pytest.mark.parametrize("family", ["llama", "qwen3", "gpt2", "gemma3_text"])
def test_rows_with_different_weights_and_the_same_prompts_share_a_batch(tmp_path, family):
    peers = {
        "tiny": untrained.model(family, **FAMILIES[family]).to(DEVICE),
        "all": adapted(tmp_path / "all", ALL, family),
        "uneven": adapted(tmp_path / "uneven", UNEVEN, family, seed=2),
        "head": adapted(tmp_path / "head", HEAD, family),
        "full": retrained(tmp_path / "full", family),
    }
    engine = serve(tmp_path, family, lora=(("all", tmp_path / "all"),))
    engine.scheduler.limits = replace(engine.scheduler.limits, rows=7, chunk=16, batch_tokens=400)
    for kind, name in ("adapter", "uneven"), ("adapter", "head"), ("checkpoint", "full"):
        load(engine, kind, name)
    orders = [(name, order) for order in mixed_orders()[:8] for name in peers]
    heard = [begin(engine, name, order) for name, order in orders]
    finish(engine)
    unlike_base = set()
    for (name, order), steps in zip(orders, heard, strict=True):
        assert error(peers[name], order, steps) < 2e-4
        if error(peers["tiny"], order, steps) > 0.01:
            unlike_base.add(name)
    assert unlike_base == peers.keys() - {"tiny"}


@pytest.mark.parametrize("kind", ["adapter", "checkpoint"])
def test_new_weights_reach_neither_a_running_request_nor_its_cached_prompt(tmp_path, kind):
    def train(folder, seed):
        if kind == "adapter":
            return adapted(folder, ALL, seed=seed)
        return retrained(folder, initializer_range=0.1 * seed)

    engine, order = serve(tmp_path), ([*range(30)], Sampling(20, 0))
    old, new = train(tmp_path / "policy", 1), train(tmp_path / "next", 2)
    load(engine, kind, "policy")
    early = begin(engine, "policy", order, turns=5)
    for file in (tmp_path / "next").glob("*.safetensors"):
        with (tmp_path / "policy" / file.name).open("r+b") as in_place:
            in_place.write(file.read_bytes())
    load(engine, kind, "policy")
    late = begin(engine, "policy", order)
    asyncio.run(engine.versions.unload("policy"))
    finish(engine)
    assert max(error(old, order, early), error(new, order, late)) < 2e-4
    assert error(old, order, late) > 0.01


@pytest.mark.parametrize(
    ("settings", "shape", "words"),
    [
        (ALL | {"use_dora": True}, {}, "`use_dora`"),
        (ALL | {"init_lora_weights": "pissa"}, {}, "`init_lora_weights`"),
        (ALL | {"modules_to_save": ["lm_head"]}, {}, "`modules_to_save`"),
        (ALL | {"bias": "all"}, {"attention_bias": True}, "bias, which is no linear"),
        (HEAD | {"target_modules": ["embed_tokens"]}, {}, "lora_embedding_A"),
        (HEAD, {"initializer_range": 0.1}, "other weights for lm_head"),
        (ALL, {"intermediate_size": 32}, r"is \[4, 32\], not \[4, 96\]"),
        (ALL, {"num_hidden_layers": 3}, "layers.2.mlp.down_proj, which this model lacks"),
    ],
)
def test_an_adapter_that_would_run_otherwise_than_in_peft_is_refused(
    tmp_path, settings, shape, words
):
    adapted(tmp_path, settings, **shape)
    with pytest.raises(CannotServe, match=words):
        serve(None, lora=(("a", tmp_path),))


def test_damaged_files_are_refused_by_name(tmp_path):
    engine = serve(tmp_path)
    adapted(tmp_path, ALL)
    config, tensors = tmp_path / adapters.CONFIG, tmp_path / adapters.TENSORS
    settings, weights = json.loads(config.read_text()), safetensors.torch.load(tensors.read_bytes())
    first, *others = sorted(weights)
    for file, content, words in [
        (config, b"{", "not a LoRA's"),
        (config, json.dumps(settings | {"peft_type": "IA3"}).encode(), "peft_type"),
        (config, json.dumps(settings | {"r": 8}).encode(), "does not fit"),
        (config, json.dumps(settings | {"alpha_pattern": {"(": 1}}).encode(), "no regular"),
        (tensors, tensors.read_bytes()[:-9], "damaged"),
        (tensors, safetensors.torch.save({}), "no weights"),
        (tensors, safetensors.torch.save({n: weights[n] for n in others}), "lora_A is missing"),
        (tensors, safetensors.torch.save(weights | {first: weights[first] / 0}), "not finite"),
    ]:
        sound = file.read_bytes()
        file.write_bytes(content)
        with pytest.raises(HubError, match=words):
            load(engine, "adapter", "a", ".")
        file.write_bytes(sound)
    with pytest.raises(HubError, match="is an adapter"):
        load(engine, "checkpoint", "a", ".")


def test_a_pickle_is_never_opened_and_a_checkpoint_has_to_fit(tmp_path):
    engine = serve(tmp_path)
    adapted(tmp_path / "spare", ALL).save_pretrained(tmp_path / "lora", safe_serialization=False)
    torch.save(retrained(tmp_path / "full").state_dict(), tmp_path / "full/pytorch_model.bin")
    (tmp_path / "full/model.safetensors").unlink()
    retrained(tmp_path / "larger", vocab_size=97)
    diverged = untrained.model()
    diverged.lm_head.weight.data[0, 0] = torch.nan
    diverged.save_pretrained(tmp_path / "diverged")
    for kind, name, words in [
        ("adapter", "lora", "has no adapter_model.safetensors"),
        ("checkpoint", "full", "model.safetensors"),
        ("checkpoint", "larger", "another architecture"),
        ("checkpoint", "diverged", "not finite"),
    ]:
        with pytest.raises(HubError, match=words):
            load(engine, kind, name)


def test_an_adapters_folder_is_served_on_the_base_that_it_names(tmp_path):
    base, folder = tmp_path / "base", tmp_path / "step-10"
    untrained.model("llama", **FAMILIES["llama"]).save_pretrained(base)
    untrained.tokenizer().save_pretrained(base)
    peer, options = adapted(folder, ALL), loading.Options(cache_mb=8, dtype="float32")
    with pytest.raises(CannotServe, match="names no base model"):
        loading.load(str(folder), options)
    config = json.loads((folder / adapters.CONFIG).read_text())
    (folder / adapters.CONFIG).write_text(
        json.dumps(config | {"base_model_name_or_path": str(base)})
    )
    engine, order = loading.load(str(folder), options), mixed_orders()[0]
    heard = begin(engine, "step-10", order)
    finish(engine)
    bare = untrained.model("llama", **FAMILIES["llama"]).to(DEVICE)
    assert error(peer, order, heard) < 2e-4 < 0.01 < error(bare, order, heard)
