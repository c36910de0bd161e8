"""From a model's id or folder to an engine."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from msgspec import structs
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from inference.engine import adapters, batching, caches, checkpoints
from inference.engine.engine import Engine
from inference.engine.prompts import Prompter
from inference.engine.scheduling import Scheduler
from inference.engine.shapes import CannotServe, Limits, briefly
from inference.engine.versions import Versions

CPU_CACHE_BYTES = 2 * 2**30
# Of what is free on a GPU once the model is there.
GPU_CACHE_SHARE = 0.4
# Of the cache. The rest is the running batch's.
PREFIX_SHARE = 0.25
# For a model that does not state its own.
CONTEXT = 2048


@dataclass(frozen=True)
class Options:
    served_as: str | None = None
    device: str | None = None
    dtype: str | None = None
    threads: int | None = None
    chat_template: str | None = None
    context: int | None = None
    max_tokens: int = 1024
    max_batch: int = 64
    max_queue: int = 1024
    cache_mb: int | None = None
    lora: tuple[tuple[str, Path], ...] = ()
    load_from: Path | None = None


def load(source: str, options: Options) -> Engine:
    if options.threads:
        torch.set_num_threads(options.threads)
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    device = _device(options.device)
    folder = Path(source)
    is_adapter = adapters.is_alone_in(folder)
    with _about_the_adapter(folder):
        base, revision = adapters.base_of(folder) if is_adapter else (source, None)
    try:
        model = _model(base, revision, device, options.dtype)
        has_own = (folder / "tokenizer_config.json").is_file()
        tokenizer = load_tokenizer(source) if has_own else load_tokenizer(base, revision)
    except CannotServe:
        raise
    except Exception as error:  # Every file has its own parser, with its own errors.
        hint = "Give a Hugging Face id, or a folder that save_pretrained wrote."
        raise CannotServe(f"{base} could not be loaded: {briefly(error)}\n{hint}") from error
    with _about_the_adapter(folder):
        adapter = adapters.read(model, folder) if is_adapter else None
    return assemble(options.served_as or source, model, tokenizer, options, adapter)


def load_tokenizer(source: str, revision: str | None = None) -> Any:
    """As tokenizer.json has it. AutoTokenizer may rebuild it, and lose how digits are split."""
    try:
        transformers.utils.cached_file(source, "tokenizer.json", revision=revision)
    except OSError:
        return transformers.AutoTokenizer.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
    return transformers.PreTrainedTokenizerFast.from_pretrained(source, revision=revision)


def assemble(
    name: str, model: Any, tokenizer: Any, options: Options, adapter: adapters.Adapter | None = None
) -> Engine:
    """An engine around a model that is already in memory. With `adapter`, `name` means both."""
    if options.chat_template is not None:
        _use_template(tokenizer, options.chat_template)
    tokens = _cache_bytes(model, options) // _bytes_per_token(name, model)
    prefix_tokens = int(tokens * PREFIX_SHARE)
    limits = _limits(model, options, tokens - prefix_tokens)
    batch = batching.TorchBatch(model, prefix_tokens)
    versions = _versions(name, model, batch, options)
    versions.base = structs.replace(versions.base, weights=adapter)
    return Engine(
        versions=versions,
        prompter=Prompter(tokenizer),
        scheduler=Scheduler(batch, limits),
        vocabulary=model.get_input_embeddings().num_embeddings,
        end_ids=_end_ids(model, tokenizer),
        placement=f"{model.device} in {str(model.dtype).removeprefix('torch.')}",
    )


@contextlib.contextmanager
def _about_the_adapter(folder: Path) -> Iterator[None]:
    try:
        yield
    except CannotServe as error:
        raise CannotServe(f"The adapter in {folder} {error}") from None


def _versions(name: str, model: Any, batch: batching.TorchBatch, options: Options) -> Versions:
    read_checkpoint = partial(checkpoints.read, model, batch.lock)
    versions = Versions(
        name, {"adapter": partial(adapters.read, model), "checkpoint": read_checkpoint}
    )
    versions.root = options.load_from
    for adapter, folder in options.lora:
        versions.preload(adapter, folder)
    return versions


def _use_template(tokenizer: Any, template: str) -> None:
    if not template.strip():
        raise CannotServe("The chat template is empty.")
    tokenizer.chat_template = template
    try:
        tokenizer.apply_chat_template([{"role": "user", "content": "Hello"}], tokenize=False)
    except Exception as error:
        raise CannotServe(f"The chat template fails on a greeting: {briefly(error)}") from error


def _device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.ones(1, device=name)
        probe.item()
        return probe.device
    except Exception as error:
        detail = f"PyTorch cannot use the device {name!r}: {briefly(error)}"
        raise CannotServe(f"{detail}\nTry --device cpu.") from error


def _model(source: str, revision: str | None, device: torch.device, dtype: str | None) -> Any:
    halves = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    precision = getattr(torch, dtype or ("bfloat16" if halves else "float32"))
    try:
        return checkpoints.pretrained(source, device, precision, revision=revision)
    except CannotServe as error:
        raise CannotServe(f"{source} {error}") from None


def _bytes_per_token(name: str, model: Any) -> int:
    """Found by running one, which also shows whether its state can be batched."""
    refusal = f"{name} does not keep plain keys and values, which the built-in engine needs."
    refusal += " Serve it with vLLM."
    cache = caches.starting_with([], 0)
    try:
        kinds = {type(layer) for layer in transformers.DynamicCache(config=model.config).layers}
        if not kinds <= {DynamicLayer, DynamicSlidingWindowLayer}:
            raise CannotServe(refusal)
        batching.forward(model, [[0]], [1], cache)
    except CannotServe:
        raise
    except Exception as error:
        raise CannotServe(f"{name} failed on its first token: {briefly(error)}") from error
    if cache.get_seq_length() != 1:
        raise CannotServe(refusal)
    return sum(keys.nbytes + values.nbytes for keys, values in caches.pairs_of(cache))


def _cache_bytes(model: Any, options: Options) -> int:
    if options.cache_mb:
        return options.cache_mb * 2**20
    if model.device.type == "cuda":
        return int(torch.cuda.mem_get_info(model.device)[0] * GPU_CACHE_SHARE)
    return CPU_CACHE_BYTES


def _limits(model: Any, options: Options, batch_tokens: int) -> Limits:
    stated = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if options.context and stated and options.context > stated:
        raise CannotServe(f"--context is {options.context:,}, but the model reads {stated:,}.")
    if (options.context or 2) > batch_tokens:
        raise CannotServe(f"The cache holds only {batch_tokens:,} tokens. Raise --cache-mb.")
    return Limits(
        context=options.context or min(stated or CONTEXT, batch_tokens),
        batch_tokens=batch_tokens,
        rows=options.max_batch,
        queue=options.max_queue,
        max_tokens=options.max_tokens,
        chunk=512 if model.device.type == "cpu" else 2048,
    )


def _end_ids(model: Any, tokenizer: Any) -> frozenset[int]:
    named = model.generation_config.eos_token_id
    ids = [*(named if isinstance(named, list) else [named]), tokenizer.eos_token_id]
    return frozenset(each for each in ids if each is not None)
