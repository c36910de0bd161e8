"""Opening a recording, and the sequences that it gives."""

from typing import Any, Literal, TypedDict

from msgspec import Struct


class Sampling(TypedDict, total=False):
    """What holds whatever a recorded agent asks for. `max_tokens` is a ceiling."""

    temperature: float
    top_p: float
    top_k: int
    seed: int
    max_tokens: int


class RecordingOptions(TypedDict, total=False):
    # The id of a running episode, whose reward and advantage its sequences will carry.
    episode: str | None
    history: Literal["sampled", "template"]
    sampling: Sampling


class Sequence(Struct, frozen=True, kw_only=True):
    """Tokens exactly as a model read and wrote them, with what their episode earned."""

    format_version: int = 1
    recording: str
    sequence: int
    model: str
    tokenizer_sha256: str
    template_sha256: str
    # These three have one length. The mask is 1 on the sampled tokens that this one trains.
    token_ids: list[int]
    loss_mask: list[int]
    logprobs: list[float]
    # Each has a `start`, an `end` and a `version`.
    weight_versions: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    fork: dict[str, Any] | None
    images: list[dict[str, Any]] = []
    # Without an episode the rest are None.
    episode: str | None
    group: str | None
    environment: str | None
    version: str | None
    variant: str | None
    split: str | None
    index: int | None
    status: str | None
    held_out: bool
    reward: float | None
    advantage: float | None
    # Why it is not to be trained on: "flagged", "flagged_task", "failed", "pending" or "held_out".
    left_out: str | None
