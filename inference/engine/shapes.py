"""The engine's vocabulary."""

from typing import Any, Literal

from msgspec import Struct

from rollyard import HubError

Json = dict[str, Any]
FinishReason = Literal["stop", "length"]


class Sampling(Struct, frozen=True):
    max_tokens: int
    seed: int
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    logit_bias: dict[int, float] = {}
    stop: tuple[str, ...] = ()
    stop_ids: frozenset[int] = frozenset()
    # How many of the likeliest tokens to report beside each sampled one.
    alternatives: int = 0


class Token(Struct):
    id: int
    # Under the distribution that it was drawn from, which is what a trainer must know.
    logprob: float
    alternatives: list[tuple[int, float]] = []


class Step(Struct):
    """One token of one choice, with the text that it settled."""

    index: int
    token: Token
    text: str
    finish_reason: FinishReason | None = None
    stop_reason: str | int | None = None


class Version(Struct, frozen=True):
    """One set of weights: the base model's, or those that were loaded under a name."""

    name: str
    # What replies call it. It differs from the name only where that has been used before.
    label: str
    created: int
    # An adapter or a whole model. None is the base model.
    weights: object = None
    number: int = 0


class Limits(Struct, frozen=True):
    context: int
    # The rows of the batch times the longest of them, since the others are padded.
    batch_tokens: int
    rows: int = 64
    queue: int = 1024
    # For a chat request that names no limit.
    max_tokens: int = 1024
    # Prompt tokens read between two steps of the batch.
    chunk: int = 512


class CannotServe(Exception):
    """The model cannot be served as asked. The message says what to change."""


def invalid(detail: str, hint: str = "") -> HubError:
    return HubError(400, "invalid_request", detail, hint)


def briefly(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:400]
