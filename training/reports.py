"""What a trainer tells the hub of a step."""

from typing import Literal
from uuid import UUID

from msgspec import Struct


class StepMetrics(Struct, forbid_unknown_fields=True, kw_only=True):
    """A figure is None where the step had nothing to take it over."""

    reward: float | None = None
    success: float | None = None
    flat_share: float | None = None
    length: float | None = None
    fault_rate: float | None = None

    entropy: float | None = None
    logprob_gap: float | None = None
    loss: float | None = None
    gradient_norm: float | None = None

    episodes: int = 0
    # Episodes that did not reach the gradient, by reason.
    left_out: dict[str, int] = {}
    trained_tokens: int = 0
    playing_seconds: float = 0
    updating_seconds: float = 0


class StepReport(Struct, forbid_unknown_fields=True, kw_only=True):
    step: int
    groups: list[UUID]
    metrics: StepMetrics
    # The name under which the engine now serves the weights that this step made.
    weights: str


class Outcome(Struct, forbid_unknown_fields=True):
    """How a trainer ended. It leaves this in its folder, as outcome.json."""

    status: Literal["finished", "paused", "interrupted", "failed", "out_of_memory"]
    detail: str = ""
