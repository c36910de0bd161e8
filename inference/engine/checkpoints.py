"""A model's whole weights. `CannotServe` here goes on from the checkpoint's name."""

import threading
from pathlib import Path
from typing import Any

import torch
import transformers

from inference.engine import adapters
from inference.engine.shapes import CannotServe, briefly


def pretrained(source: str, device: torch.device, dtype: torch.dtype, **options: Any) -> Any:
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        source, dtype=dtype, trust_remote_code=False, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise CannotServe(f"lacks weights, such as {missing[0]}, which would be random.")
    return model.to(device).eval()


def read(base: Any, lock: threading.Lock, folder: Path) -> Any:
    """Later weights of the base model, which share its tokenizer and its limits."""
    if (folder / adapters.CONFIG).exists():
        raise CannotServe("is an adapter. Load it with /v1/load_lora_adapter.")
    try:
        with lock:
            model = pretrained(
                str(folder), base.device, base.dtype, use_safetensors=True, local_files_only=True
            )
    except CannotServe:
        raise
    except Exception as error:  # Every file has its own parser, with its own errors.
        raise CannotServe(f"could not be loaded: {briefly(error)}") from None
    if _outline(model) != _outline(base):
        raise CannotServe("has another architecture, size or context than the base model.")
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise CannotServe(f"has values that are not finite numbers, in {name}.")
        if weight.is_cpu:  # It may be mapped from a file that a trainer will write over.
            weight.data = weight.data.clone()
    return model


def _outline(model: Any) -> object:
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return type(model), context, {name: each.shape for name, each in model.state_dict().items()}
