"""Weights and the optimiser's state on disk. Only safetensors and JSON are written or read."""

from pathlib import Path
from typing import Any

import peft
import safetensors.torch
import torch

from training.grpo import policies
from training.grpo.rows import CannotLearn

ADAPTER = "adapter_model.safetensors"
OPTIMISER = "state/optimizer.safetensors"
# The name of each tensor that AdamW keeps for a weight.
MOMENTS = ("step", "exp_avg", "exp_avg_sq")

Weights = dict[str, torch.nn.Parameter]


def write_weights(model: Any, tokenizer: Any, folder: Path) -> None:
    if isinstance(model, peft.PeftModel):
        # Left to decide about embeddings, PEFT asks Hugging Face for the base's config.
        model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # A blank model card.
    else:
        model.save_pretrained(folder, max_shard_size="4GB")
    tokenizer.save_pretrained(folder)


def read_weights(model: Any, folder: Path) -> None:
    if not isinstance(model, peft.PeftModel):
        saved = policies.load(str(folder), None, torch.float32).state_dict()
        _check(folder, saved, model.state_dict())
        model.load_state_dict(saved)
        return
    saved = _read(folder / ADAPTER)
    _check(folder, saved, peft.get_peft_model_state_dict(model, save_embedding_layers=False))
    peft.set_peft_model_state_dict(model, saved)


def write_optimiser(optimiser: Any, weights: Weights, folder: Path) -> None:
    (folder / OPTIMISER).parent.mkdir(parents=True, exist_ok=True)
    moments = {
        f"{name}.{moment}": value
        for name, weight in weights.items()
        for moment, value in optimiser.state.get(weight, {}).items()
    }
    safetensors.torch.save_file(moments, folder / OPTIMISER)


def read_optimiser(optimiser: Any, weights: Weights, folder: Path) -> None:
    """It is empty if no step has had a gradient yet."""
    saved, state = _read(folder / OPTIMISER), {}
    if saved:
        expected = {
            f"{name}.{moment}": torch.empty(()) if moment == "step" else weight
            for name, weight in weights.items()
            for moment in MOMENTS
        }
        _check(folder, saved, expected)
        state = {
            place: {moment: saved[f"{name}.{moment}"].clone() for moment in MOMENTS}
            for place, name in enumerate(weights)
        }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _read(path: Path) -> dict[str, torch.Tensor]:
    try:
        return dict(safetensors.torch.load_file(path))
    except (OSError, safetensors.SafetensorError) as error:
        raise CannotLearn(f"The checkpoint's {path.name} could not be read: {error}") from error


def _check(folder: Path, saved: dict[str, Any], expected: dict[str, Any]) -> None:
    for name in sorted(saved.keys() | expected.keys()):
        if name not in saved or name not in expected or saved[name].shape != expected[name].shape:
            detail = f"The checkpoint {folder.name} is of another model or LoRA rank"
            raise CannotLearn(f"{detail}: it differs in {name}.")
