"""The model in training, and its optimiser."""

import copy
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch

from training.grpo import memory, policies, saving
from training.grpo.gradients import Accumulator, Share, Sums
from training.grpo.objective import Objective
from training.grpo.policies import Hardware
from training.grpo.rows import CannotLearn, OutOfMemory, Row, Update, deal
from training.grpo.team import LEADER, Team
from training.plans import Plan

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0
# So many updates in a row that are not finite end the run.
MAX_SKIPPED = 3


class Learner:
    """Every process makes one. The leader alone has an optimiser's state, and touches files.

    with Learner(base, revision, plan) as learner:
        if not learner.leads:
            return learner.follow()
        learner.restore(checkpoint)
        learner.update(rows)
    """

    def __init__(
        self, base: str, revision: str | None, plan: Plan, hardware: Hardware | None = None
    ) -> None:
        self.plan, hardware = plan, hardware or Hardware.found()
        self.tokenizer = policies.load_tokenizer(base, revision or None)
        with memory.watched(f"loading {base}"):
            objective = self._objective(base, revision or None, hardware)
        self.model = objective.model
        self.weights = {
            name: each for name, each in self.model.named_parameters() if each.requires_grad
        }
        self.optimiser = torch.optim.AdamW(
            self.weights.values(), lr=plan.rate, weight_decay=0, fused=True
        )
        tokens = plan.micro_batch_tokens or hardware.micro_batch_tokens
        self.accumulator = Accumulator(objective, tokens)
        self.team = Team()
        self.skipped = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After an error the others may be anywhere, so their launcher ends them."""
        if kind is None:
            self.close()

    @property
    def leads(self) -> bool:
        return self.team.rank == LEADER

    def update(self, rows: Sequence[Row]) -> Update:
        """Take one optimiser step, unless the rows have nothing to teach."""
        rows = [row for row in rows if row.trained_tokens]
        if not rows:
            return Update()
        self._check_ids(rows)
        tokens = sum(row.trained_tokens for row in rows)
        entropy = sum(map(_surprise, rows)) / tokens
        # Without a KL term, a row with no advantage has no gradient.
        telling = [row for row in rows if row.advantage or self.plan.kl_weight]
        if not telling:
            return Update(trained_tokens=tokens, entropy=entropy, loss=0.0, gradient_norm=0.0)
        with memory.watched("updating the weights"):
            sums = self._gather_gradient(telling, tokens)
            norm = self._step(sums.loss)
        return Update(
            trained_tokens=tokens,
            entropy=entropy,
            logprob_gap=_finite(sums.gap / sum(row.trained_tokens for row in telling)),
            loss=_finite(sums.loss),
            gradient_norm=_finite(norm),
        )

    def follow(self) -> None:
        """Work for the leader until it closes."""
        while (share := self.team.receive(LEADER, Share)).step_tokens:
            self.team.send(LEADER, self._work(share))
            if self.team.receive(LEADER, bool):
                self.team.add_up_at_leader(self._gradients())
            self._free()

    def close(self) -> None:
        if self.leads and self.team.joined:
            for rank in self.team.followers:
                self.team.send(rank, Share([], 0))
        self.team.part()

    def save_weights(self, folder: Path) -> None:
        """In the Hugging Face layout: an adapter or a whole model, and the tokenizer."""
        saving.write_weights(self.model, self.tokenizer, folder)

    def save_state(self, folder: Path) -> None:
        """What resuming needs besides the weights. It goes under `folder`/state."""
        saving.write_optimiser(self.optimiser, self.weights, folder)

    def restore(self, folder: Path) -> None:
        """From a folder that both `save_weights` and `save_state` wrote."""
        with memory.watched("reading the checkpoint"):
            saving.read_weights(self.model, folder)
            saving.read_optimiser(self.optimiser, self.weights, folder)

    def _objective(self, base: str, revision: str | None, hardware: Hardware) -> Objective:
        whole = not self.plan.lora_rank
        model = policies.load(base, revision, hardware.dtype(trained=whole))
        reference = None
        if whole and self.plan.kl_weight:
            reference = policies.load(base, revision, hardware.dtype(trained=False))
        policies.recompute_activations(model, hardware.recomputes_beyond)
        # TRL changes the tokenizer that it is given.
        tokenizer = copy.deepcopy(self.tokenizer)
        objective = Objective(model, reference, tokenizer, self.plan, hardware)
        for adapter in getattr(objective.model, "peft_config", {}).values():
            adapter.revision = revision
        return objective

    def _check_ids(self, rows: list[Row]) -> None:
        """On a GPU, an id out of range would end the process with no word of why."""
        size = self.model.get_input_embeddings().num_embeddings
        for row in rows:
            if not 0 <= min(row.token_ids) <= max(row.token_ids) < size:
                raise CannotLearn(f"A sequence has an id outside the model's {size:,} tokens.")

    def _gather_gradient(self, rows: list[Row], step_tokens: int) -> Sums:
        shares = [Share(each, step_tokens) for each in deal(rows, self.team.size)]
        for rank in self.team.followers:
            self.team.send(rank, shares[rank])
        parts = [self._work(shares[LEADER])]
        parts += [self.team.receive(rank, Sums) for rank in self.team.followers]
        failure = next((part.out_of_memory for part in parts if part.out_of_memory), None)
        for rank in self.team.followers:
            self.team.send(rank, failure is None)
        if failure:
            raise OutOfMemory(failure)
        self.team.add_up_at_leader(self._gradients())
        return Sums(sum(part.loss for part in parts), sum(part.gap for part in parts))

    def _work(self, share: Share) -> Sums:
        self.team.copy_from_leader(self.weights.values())
        return self.accumulator.run(share)

    def _gradients(self) -> list[torch.Tensor]:
        """A process with no rows, or an expert that no token reached, has none of its own."""
        for weight in self.weights.values():
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
        return [weight.grad for weight in self.weights.values()]

    def _step(self, loss: float) -> float:
        norm = float(torch.nn.utils.clip_grad_norm_(self.weights.values(), MAX_GRADIENT_NORM))
        if math.isfinite(loss) and math.isfinite(norm):
            self.optimiser.step()
            self.skipped = 0
        else:
            log.warning("The loss or its gradient is not finite. The weights stay as they were.")
            self.skipped += 1
        self._free()
        if self.skipped >= MAX_SKIPPED:
            detail = f"The loss or its gradient was not finite in {MAX_SKIPPED} updates in a row."
            raise CannotLearn(f"{detail} Try a lower learning rate.")
        return norm

    def _free(self) -> None:
        """The engine may share this GPU."""
        self.model.zero_grad()
        torch.cuda.empty_cache()


def _surprise(row: Row) -> float:
    """Its mean over sampled tokens estimates the entropy, with no pass through the model."""
    return -sum(each for each, trained in zip(row.logprobs, row.loss_mask, strict=True) if trained)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
