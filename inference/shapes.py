"""What a call to a model gives back, and how it can fail."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Json = dict[str, Any]
Tokens = Annotated[int, Meta(ge=0, le=2**40)]


class Usage(Struct, forbid_unknown_fields=True):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    # In dollars. None where the model has no prices.
    cost: Annotated[float, Meta(ge=0, le=1e12)] | None = None

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
        )


class ToolCall(Struct):
    id: str
    name: str
    arguments: str  # As the model wrote them, which may not be JSON.


class Completion(Struct):
    text: str
    calls: list[ToolCall]
    reasoning: str
    finish_reason: str
    usage: Usage
    # The endpoint's whole reply.
    document: Json


class Expansion(Struct):
    """A prompt as the engine read it, with each image's placeholder expanded."""

    ids: list[int]
    # Where each image begins and ends.
    spans: list[tuple[int, int]]


class Generation(Struct):
    """What an engine sampled after a prompt of token ids."""

    token_ids: list[int]
    logprobs: list[float]
    finish_reason: str
    stop_reason: str | int | None
    # For each token, the likeliest ones by their text. Empty unless `logprobs` asked for some.
    alternatives: list[dict[str, float]]
    # Where in `token_ids` each version begins.
    weight_versions: list[tuple[int, str]]
    # A .npy array of experts, [positions, layers, experts a token]. Its positions run from the
    # setting `routed_experts_prompt_start` to the last token but one: the last is never read.
    routing: bytes | None
    usage: Usage
    expansion: Expansion | None = None


class ModelFailed(Exception):
    """The endpoint gave no completion, retries included. The message never holds its key."""

    def __init__(
        self,
        detail: str,
        kind: Literal["exception", "timeout"] = "exception",
        *,
        lasting: bool = False,
        gist: str = "",
        status: int = 0,
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        # No call would fare better soon: a key, address or name is wrong, or a long wait is due.
        self.lasting = lasting
        # For those outside the model's owner: without the endpoint's words or its address.
        self.gist = gist or detail
        # Of the endpoint's refusal, if it sent one.
        self.status = status


class ContextFull(ModelFailed):
    """The messages are longer than the model can read."""


class Rejected(ModelFailed):
    """The endpoint found fault with this request."""


class NoImages(Rejected):
    """The endpoint cannot take images with token ids."""


class BadTokens(ModelFailed):
    """The reply cannot be an exact record of what the engine read and sampled."""


class NoTokens(ModelFailed):
    """The endpoint answers in text alone."""
