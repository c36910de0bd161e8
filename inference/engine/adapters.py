"""LoRA adapters, as PEFT saves them. They are never merged, so one batch can hold several."""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import safetensors.torch
import torch
from transformers.pytorch_utils import Conv1D

from inference.engine.shapes import CannotServe, Json

CONFIG, TENSORS = "adapter_config.json", "adapter_model.safetensors"
_TENSOR = re.compile(r"base_model\.model\.(.+)\.(lora_A|lora_B|base_layer)\.weight")
# Settings under which PEFT computes more than `B @ A @ x`. Its variants are named alike.
_VARIANT = re.compile(
    r"use_(?!rslora).*|(?!eva_|runtime_).*_config|modules_to_save|lora_bias|layer_replication"
    r"|target_parameters|trainable_token_indices|alora_invocation_tokens"
)
# The others change the base model's own weights.
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")


class Config(msgspec.Struct):
    peft_type: Literal["LORA"]
    r: Annotated[int, msgspec.Meta(ge=1)]
    lora_alpha: float
    use_rslora: bool = False
    rank_pattern: dict[str, int] | None = None
    alpha_pattern: dict[str, float] | None = None
    init_lora_weights: bool | str = True
    base_model_name_or_path: str | None = None
    revision: str | None = None


class Update(NamedTuple):
    down: torch.Tensor
    up: torch.Tensor  # Already scaled.


@dataclass(eq=False)
class Adapter:
    updates: dict[torch.nn.Module, Update]


def read(model: Any, folder: Path) -> Adapter:
    """Raises `CannotServe`, with a message that goes on from "The adapter"."""
    config, modules = _config(folder), dict(model.named_modules())
    updates = {}
    for name, parts in _tensors(folder).items():
        if (module := modules.get(name)) is None:
            raise CannotServe(f"changes {name}, which this model lacks. Is it another model's?")
        updates[module] = _update(name, module, parts, config)
    if not updates:
        raise CannotServe("has no weights.")
    return Adapter(updates)


def is_alone_in(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and not (folder / "config.json").exists()


def base_of(folder: Path) -> tuple[str, str | None]:
    """The model that it was trained on, and its revision. Raises as `read` does."""
    config = _config(folder)
    if not config.base_model_name_or_path:
        raise CannotServe("names no base model. Serve that, with --lora NAME=PATH.")
    return config.base_model_name_or_path, config.revision or None


@contextlib.contextmanager
def applied(by_row: Sequence[Adapter | None]) -> Iterator[None]:
    """Meanwhile, each row of a forward pass gets its own adapter's updates."""
    with contextlib.ExitStack() as hooks:
        for adapter in filter(None, dict.fromkeys(by_row)):
            own = [row for row, each in enumerate(by_row) if each is adapter]
            device = next(iter(adapter.updates.values())).down.device
            rows = slice(None) if len(own) == len(by_row) else torch.tensor(own, device=device)
            for module, update in adapter.updates.items():
                add = partial(_add, update, rows, len(by_row))
                hooks.enter_context(module.register_forward_hook(add))
        yield


def _add(update: Update, rows: Any, count: int, _: Any, given: Any, output: torch.Tensor) -> None:
    # Some layers take the rows laid end to end. As in PEFT, the sum is made in float32.
    inputs = given[0].reshape(count, -1, given[0].shape[-1])[rows].float()
    outputs = output.view(count, -1, output.shape[-1])
    outputs[rows] = (outputs[rows] + inputs @ update.down.T @ update.up.T).to(output.dtype)


def _config(folder: Path) -> Config:
    try:
        fields = msgspec.json.decode(
            _bytes(folder / CONFIG).removeprefix(b"\xef\xbb\xbf"), type=Json
        )
        config = msgspec.convert(fields, Config)
    except (ValueError, RecursionError) as error:
        raise CannotServe(f"has an {CONFIG} that is not a LoRA's: {error}.") from None
    variants = [name for name, value in fields.items() if value and _VARIANT.fullmatch(name)]
    if config.init_lora_weights not in _PLAIN_STARTS:
        variants.append("init_lora_weights")
    if variants:
        raise CannotServe(
            f"sets `{variants[0]}`, and is no plain LoRA. Merge it into a checkpoint."
        )
    return config


def _tensors(folder: Path) -> dict[str, dict[str, torch.Tensor]]:
    try:
        # Copied and not mapped, since a trainer may write its next weights over these.
        tensors = safetensors.torch.load(_bytes(folder / TENSORS))
    except safetensors.SafetensorError as error:
        raise CannotServe(f"has a damaged {TENSORS}: {error}.") from None
    layers: defaultdict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in sorted(tensors.items()):
        if not (match := _TENSOR.fullmatch(name)):
            raise CannotServe(f"has {name}, which is no linear layer's LoRA weight.")
        if not (tensor.is_floating_point() and tensor.float().isfinite().all()):
            raise CannotServe(f"has values that are not finite numbers, in {name}.")
        layers[match[1]][match[2]] = tensor
    return layers


def _bytes(file: Path) -> bytes:
    if not file.is_file():
        raise CannotServe(f"has no {file.name}. Save it with PEFT's save_pretrained.")
    try:
        return file.read_bytes()
    except OSError as error:
        raise CannotServe(f"has an unreadable {file.name}: {error.strerror}.") from None


def _update(name: str, module: Any, parts: dict[str, torch.Tensor], config: Config) -> Update:
    # An expert sees only some of the tokens, so its rows cannot be told apart.
    if not isinstance(module, torch.nn.Linear | Conv1D) or ".experts." in name:
        raise CannotServe(f"changes {name}, which is no plain linear layer.")
    weight, rank = module.weight, _setting(config.rank_pattern, name, config.r)
    wide, narrow = weight.T.shape if isinstance(module, Conv1D) else weight.shape
    for part, wanted in ("lora_A", [rank, narrow]), ("lora_B", [wide, rank]):
        if (found := list(parts[part].shape) if part in parts else "missing") != wanted:
            raise CannotServe(f"does not fit this model: {name}.{part} is {found}, not {wanted}.")
    # PEFT saves an output layer's own weight too, in case the vocabulary grew.
    if "base_layer" in parts and not parts["base_layer"].to(weight).equal(weight):
        raise CannotServe(f"was trained on other weights for {name}.")
    alpha = _setting(config.alpha_pattern, name, config.lora_alpha)
    scale = alpha / (math.sqrt(rank) if config.use_rslora else rank)
    down, up = (parts[part].to(weight.device, torch.float32) for part in ("lora_A", "lora_B"))
    return Update(down, up * scale)


def _setting(patterns: dict[str, Any] | None, name: str, default: Any) -> Any:
    """A pattern is a regular expression for the end of a layer's name."""
    try:
        given = (patterns or {}).items()
        return next((v for end, v in given if re.fullmatch(rf"(.*\.)?({end})", name)), default)
    except re.error as error:
        raise CannotServe(f"has a pattern that is no regular expression: {error}.") from None
