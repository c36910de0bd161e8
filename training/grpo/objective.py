"""TRL's GRPO loss, on recorded rows. Whatever leans on TRL's internals is in this file.

TRL's own loop samples for itself, wants a fixed number of rows for each prompt, and ignores
log-probabilities from outside. So only its `compute_loss` is called.
"""

import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import peft
import torch
import trl
from transformers.pytorch_utils import Conv1D
from trl.trainer.utils import add_fused_lm_head

from training.grpo.policies import Hardware
from training.grpo.rows import Row
from training.plans import Plan

# A token whose probability is beyond these multiples of the sampler's gets no gradient: one to
# be made less likely below the first or above the last, one to be made likelier above the second.
LOWEST_RATIO, HIGHEST_RATIO, HIGHEST_PUNISHED_RATIO = 0.8, 1.28, 3.0
# The same for every rank, so that a good learning rate hardly depends on the rank.
LORA_ALPHA = 32

Inputs = dict[str, torch.Tensor]


class Objective(trl.GRPOTrainer):  # type: ignore[misc, unused-ignore]
    def __init__(
        self, model: Any, reference: Any, tokenizer: Any, plan: Plan, hardware: Hardware
    ) -> None:
        """`reference` is None where there is no KL term, or the base lies under an adapter."""
        with tempfile.TemporaryDirectory() as unused:
            super().__init__(
                model,
                reward_funcs=_never_called,
                args=_config(plan, hardware, unused),
                train_dataset=datasets.Dataset.from_dict({"prompt": [""]}),
                processing_class=tokenizer,
                peft_config=_lora(model, plan.lora_rank),
            )
        self.model.eval()
        self.accelerator: Any = Alone(self.accelerator)
        # Set only now, or TRL would load a reference itself, from any revision and file format.
        self.beta = plan.kl_weight
        self.ref_model = reference and reference.to(self.args.device)
        self._score_at(1.0)

    def weigh(self, rows: Sequence[Row], step_tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
        """These rows' part of the step's loss, and the sum of their tokens' gaps."""
        if (temperature := rows[0].temperature or 1.0) != self.temperature:
            self._score_at(temperature)
        inputs = {name: each.to(self.args.device) for name, each in _inputs(rows).items()}
        inputs["num_items_in_batch"] = torch.tensor(float(step_tokens), device=self.args.device)
        if self.beta:
            with torch.no_grad():
                inputs["ref_per_token_logps"] = self._reference_logprobs(inputs)
        loss = self.compute_loss(self.model, inputs)
        self._metrics["eval"].clear()
        gaps = (self._logprobs - inputs["old_per_token_logps"]).abs()
        return loss, (gaps * inputs["tool_mask"]).sum()

    def _score_at(self, temperature: float) -> None:
        """TRL builds the temperature into a `forward` that it sets on the model."""
        self.temperature = temperature
        is_adapted = isinstance(self.model, peft.PeftModel)
        policy = self.model.get_base_model() if is_adapted else self.model
        for model in filter(None, [policy, self.ref_model]):
            vars(model).pop("forward", None)
            add_fused_lm_head(model, temperature, outputs=("log_probs", "entropy"))

    def _reference_logprobs(self, inputs: Inputs) -> torch.Tensor:
        ids = torch.cat([inputs["prompt_ids"], inputs["completion_ids"]], dim=1)
        mask = torch.cat([inputs["prompt_mask"], inputs["completion_mask"]], dim=1)
        batch = ids, mask, inputs["completion_ids"].size(1)
        if self.ref_model is not None:
            return self._get_per_token_logps_and_entropies(self.ref_model, *batch)[0]
        with self.model.disable_adapter():
            return self._get_per_token_logps_and_entropies(self.model, *batch)[0]

    def _get_per_token_logps_and_entropies(self, *args: Any, **options: Any) -> Any:
        found = super()._get_per_token_logps_and_entropies(*args, **options)
        self._logprobs = found[0].detach()
        return found

    def _send_telemetry(self) -> None:
        """A self-hosted hub tells nobody what it trains."""


class Alone:
    """The accelerator, as TRL's loss sees it: with no other process.

    The loss gathers its metrics in every micro-batch. Processes would then need equally many
    of those, and one that ran out of memory would leave the others waiting.
    """

    num_processes = 1
    is_main_process = True

    def __init__(self, accelerator: Any) -> None:
        self.autocast = accelerator.autocast

    def gather(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    def reduce(self, tensor: torch.Tensor, reduction: str) -> torch.Tensor:
        return tensor


class Config(trl.GRPOConfig):  # type: ignore[misc, unused-ignore]
    @property
    def n_gpu(self) -> int:
        """A process uses one GPU, however many it sees."""
        return min(super().n_gpu, 1)


def _config(plan: Plan, hardware: Hardware, folder: str) -> Config:
    return Config(
        output_dir=folder,
        report_to="none",
        seed=plan.seed,
        use_cpu=not hardware.gpu,
        bf16=hardware.bfloat16,
        activation_checkpointing=False,
        # A mean over the step's tokens, which is the same however an episode is cut into rows.
        loss_type="dapo",
        epsilon=1 - LOWEST_RATIO,
        epsilon_high=HIGHEST_RATIO - 1,
        delta=HIGHEST_PUNISHED_RATIO,
        beta=0.0,
        use_bias_correction_kl=True,
        router_aux_loss_coef=0.0,
    )


def _lora(model: Any, rank: int) -> Any:
    """PEFT's own "all-linear" also adapts fused experts, in a form that is no plain LoRA."""
    if not rank:
        return None
    layers = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D)
        if layer is not model.get_output_embeddings()
    ]
    return peft.LoraConfig(
        task_type="CAUSAL_LM", r=rank, lora_alpha=LORA_ALPHA, target_modules=layers
    )


def _inputs(rows: Sequence[Row]) -> Inputs:
    """Padded on the right, so that each token keeps the position at which it was sampled."""
    start, width = min(row.start for row in rows), max(row.end for row in rows)

    def padded(columns: Sequence[Sequence[float]], dtype: torch.dtype) -> torch.Tensor:
        cut = [each[: row.end] for each, row in zip(columns, rows, strict=True)]
        return torch.tensor([[*each, *[0] * (width - len(each))] for each in cut], dtype=dtype)

    ids = padded([row.token_ids for row in rows], torch.long)
    present = padded([[1] * row.end for row in rows], torch.long)
    trained = padded([row.loss_mask for row in rows], torch.long)
    logprobs = padded([row.logprobs for row in rows], torch.float32)
    return {
        "prompt_ids": ids[:, :start],
        "prompt_mask": present[:, :start],
        "completion_ids": ids[:, start:],
        "completion_mask": present[:, start:],
        "tool_mask": trained[:, start:],
        "old_per_token_logps": logprobs.where(trained == 1, 0)[:, start:],
        "advantages": torch.tensor([row.advantage for row in rows], dtype=torch.float32),
    }


def _never_called(**columns: Any) -> list[float | None]:
    raise NotImplementedError("Rewards come from the hub.")
