"""Telling a lack of memory from other errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from training.grpo.rows import OutOfMemory

# PyTorch has a class only for its own allocator on a GPU. The rest are a plain RuntimeError.
SIGNS = ("can't allocate memory", "cannot allocate memory", "out of memory", "_alloc_failed")
REMEDY = "Use LoRA, a smaller model, shorter episodes, or a device with more memory."


def ran_out(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in SIGNS)


@contextmanager
def watched(doing: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not ran_out(error):
            raise
        raise OutOfMemory(f"The trainer ran out of memory while {doing}. {REMEDY}") from error
