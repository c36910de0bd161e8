"""One process's gradient, over its share of a step's rows."""

import logging

import torch
from msgspec import Struct

from training.grpo import memory
from training.grpo.objective import Objective
from training.grpo.rows import OutOfMemory, Row, micro_batches

log = logging.getLogger(__name__)


class Share(Struct):
    rows: list[Row]
    # The trained tokens of the whole step, by which every part of the loss is divided.
    step_tokens: int


class Sums(Struct):
    loss: float = 0
    gap: float = 0
    # What to tell the run's owner, if even one row did not fit.
    out_of_memory: str | None = None


class Accumulator:
    def __init__(self, objective: Objective, micro_batch_tokens: int) -> None:
        self.objective = objective
        self.micro_batch_tokens = micro_batch_tokens

    def run(self, share: Share) -> Sums:
        """Leave the gradient on the weights. Micro-batches shrink for good until they fit."""
        while True:
            batches = micro_batches(share.rows, self.micro_batch_tokens)
            try:
                return self._add_up(batches, share.step_tokens)
            except OutOfMemory as error:
                if all(len(batch) == 1 for batch in batches):
                    return Sums(out_of_memory=str(error))
            torch.cuda.empty_cache()
            self.micro_batch_tokens = max(len(each) * each[0].end for each in batches) // 2
            log.warning("Out of memory. Trying micro-batches of %d.", self.micro_batch_tokens)

    def _add_up(self, batches: list[list[Row]], step_tokens: int) -> Sums:
        self.objective.model.zero_grad()
        sums = Sums()
        for batch in batches:
            with memory.watched(f"training on a sequence of {batch[0].end:,} tokens"):
                loss, gap = self.objective.weigh(batch, step_tokens)
                loss.backward()
            sums.loss += loss.item()
            sums.gap += gap.item()
        return sums
