"""What a training run is asked to do. The hub and its trainer both read this."""

from typing import Annotated

from msgspec import Meta, Struct, field

from evaluations.definitions import Harness, Positive

LORA_LEARNING_RATE = 1e-5
FULL_LEARNING_RATE = 1e-6


def world_name(run: object) -> str:
    """Of a run's id. Its groups play there, and so never see their user's own files."""
    return f"training-{run}"


class TrainingHarness(Harness, forbid_unknown_fields=True):
    """A turn always has a limit, or one rambling reply would hold up its whole step."""

    max_tokens: Positive = 1024


class Plan(Struct, forbid_unknown_fields=True, kw_only=True):
    steps: Annotated[int, Meta(ge=1, le=1_000_000)] = 100
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 16  # In tasks.
    group_size: Annotated[int, Meta(ge=2, le=256)] = 8
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    harness: TrainingHarness = field(default_factory=TrainingHarness)

    learning_rate: Annotated[float, Meta(gt=0, le=1)] | None = None
    # With 0, every weight is trained.
    lora_rank: Annotated[int, Meta(ge=0, le=512)] = 16
    # Of the divergence from the base model, in the loss.
    kl_weight: Annotated[float, Meta(ge=0, le=10)] = 0
    # Of one pass through the model, with padding. It decides memory and speed, not the update.
    micro_batch_tokens: Positive | None = None

    # In steps. The last step always has both, and the base model is evaluated too.
    checkpoint_every: Positive = 10
    evaluate_every: Positive = 50
    # So many steps in a row whose groups are all flat end the run, unless it has mastered them.
    patience: Positive = 20

    @property
    def rate(self) -> float:
        return self.learning_rate or (LORA_LEARNING_RATE if self.lora_rank else FULL_LEARNING_RATE)
