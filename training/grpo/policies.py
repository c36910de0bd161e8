"""Loading the model that is trained, and deciding where and how it computes."""

import logging
import os
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
import transformers
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from inference.engine import checkpoints
from inference.engine.shapes import CannotServe, briefly
from training.grpo import memory
from training.grpo.rows import CannotLearn

log = logging.getLogger(__name__)

UNSEEN_GPUS = (
    "Warning: the run has GPUs that PyTorch cannot use, so the weights are updated on the CPU. "
    "Install PyTorch's CUDA build on this worker, and check its driver."
)
# Of a micro-batch. Few on a CPU, where a lack of memory is seldom an error that can be caught.
GPU_TOKENS, CPU_TOKENS = 8192, 512


@dataclass(frozen=True)
class Hardware:
    gpu: bool = False
    bfloat16: bool = False
    # In tokens. A larger micro-batch has gradient checkpointing.
    recomputes_beyond: int = CPU_TOKENS

    @classmethod
    def found(cls) -> Self:
        if not torch.cuda.is_available():
            if os.environ.get("CUDA_VISIBLE_DEVICES"):
                log.warning(UNSEEN_GPUS)
            return cls()
        return cls(True, torch.cuda.is_bf16_supported(including_emulation=False), 0)

    @property
    def micro_batch_tokens(self) -> int:
        return GPU_TOKENS if self.gpu else CPU_TOKENS

    def dtype(self, trained: bool) -> torch.dtype:
        """What is trained stays in float32, since bfloat16 would round a small step away."""
        return torch.bfloat16 if self.bfloat16 and not trained else torch.float32


def load(source: str, revision: str | None, dtype: torch.dtype) -> Any:
    """On the CPU, and in evaluation mode for good: with dropout it would not be the sampler."""
    try:
        with memory.watched(f"loading {source}"):
            return checkpoints.pretrained(
                source, torch.device("cpu"), dtype, revision=revision, use_safetensors=True
            )
    except CannotLearn:
        raise
    except CannotServe as error:
        raise CannotLearn(f"{source} {error}") from None
    except Exception as error:  # Every file has its own parser, with its own errors.
        hint = "A model needs weights in safetensors, and an architecture that transformers has."
        raise CannotLearn(f"{source} could not be loaded: {briefly(error)}\n{hint}") from error


def load_tokenizer(source: str, revision: str | None) -> Any:
    """As tokenizer.json has it, which is how the hub reads it."""
    try:
        return transformers.PreTrainedTokenizerFast.from_pretrained(source, revision=revision)
    except Exception as error:
        raise CannotLearn(f"{source} has no usable tokenizer: {briefly(error)}") from error


def recompute_activations(model: Any, beyond: int) -> None:
    """Gradient checkpointing. transformers' own needs training mode, which brings dropout."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.forward = partial(_forward, layer.forward, beyond)


def _forward(forward: Any, beyond: int, /, hidden_states: Any, *args: Any, **options: Any) -> Any:
    if hidden_states.shape[:-1].numel() <= beyond:
        return forward(hidden_states, *args, **options)
    return checkpoint(partial(forward, **options), hidden_states, *args, use_reentrant=False)
