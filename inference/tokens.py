"""Token ids in and token ids out, by vLLM's `/v1/completions`."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from inference import replies
from inference.models import Model
from inference.refusals import Refusal
from inference.sending import Call, Hide
from inference.shapes import Generation, Json

# A mixture of experts adds hundreds of bytes of routing for each token of the prompt.
MOST_BYTES = 128 * 2**20
# What vLLM writes for minus infinity.
IMPOSSIBLE = -9999.0
# What vLLM calls its weights until a trainer labels them.
UNLABELLED = "default"

Id = Annotated[int, Meta(ge=0, lt=2**31)]


class Logprobs(Struct):
    token_logprobs: list[float | None] = []
    top_logprobs: Raw = Raw(b"null")


class Span(Struct):
    start: int
    version: str | None = None


class Sampled(Struct):
    """What a choice has on every route."""

    token_ids: list[Id] | None = None
    finish_reason: str | None = None
    stop_reason: str | int | None = None
    weight_versions: list[Span] | None = None
    routed_experts: bytes | None = None


class Choice(Sampled):
    prompt_token_ids: Raw = Raw(b"null")
    logprobs: Logprobs | None = None


AnyChoice = TypeVar("AnyChoice", bound=Sampled)


class Reply(Struct):
    choices: list[Choice] = []
    model: str | None = None
    usage: Any = None
    error: Any = None


def call(model: Model, prompt: Sequence[int], settings: Json) -> Call[Generation]:
    ids = msgspec.json.encode(prompt if isinstance(prompt, list | tuple) else list(prompt))
    wanted = settings.get("logprobs") or 0

    def read(content: bytes, hide: Hide) -> Generation:
        reply = decode(content, Reply)
        choice = only_choice(reply.choices, reply.error)
        logprobs = choice.logprobs.token_logprobs if choice.logprobs else []
        made = generation(model, choice, logprobs, reply.model, reply.usage, hide)
        _check_echo(choice.prompt_token_ids, ids)
        check_count(made, len(prompt))
        if wanted:
            made.alternatives = _alternatives(choice, hide)
        return made

    asked = {"logprobs": wanted, "return_token_ids": True, "return_weight_versions": True}
    body = settings | asked | {"prompt": Raw(ids)}
    return Call("/completions", body, read, frozenset({"return_weight_versions"}), MOST_BYTES)


def context_call(model: Model) -> Call[int | None]:
    def read(content: bytes, hide: Hide) -> int | None:
        match replies.decode(content):
            case {"data": list(listed)}:
                cards = {str(card.get("id")): card for card in listed if isinstance(card, dict)}
            case _:
                return None
        base = next(iter(cards.values()), {}) if model.in_training else {}
        card = cards.get(model.served_as, base)
        parent = cards.get(str(card.get("parent")), {})
        length = card.get("max_model_len") or parent.get("max_model_len")
        return length if type(length) is int and length > 0 else None

    return Call("/models", None, read)


def bad(what: str) -> Refusal:
    return Refusal(what, "bad_tokens")


def decode(content: bytes | Raw, shape: Any) -> Any:
    try:
        try:
            return msgspec.json.decode(content, type=shape)
        except msgspec.ValidationError:
            raise
        except (ValueError, RecursionError):
            mended = msgspec.json.encode(replies.decode(bytes(content)))
            return msgspec.json.decode(mended, type=shape)
    except msgspec.ValidationError as error:
        raise Refusal("sent tokens that cannot be read", "bad_tokens", str(error)) from None


def only_choice(choices: list[AnyChoice], error: Any) -> AnyChoice:
    if error:
        raise replies.Errored
    if not choices:
        raise replies.Unreadable("is not a completion")
    choice, *others = choices
    if others:
        raise bad(f"sent {len(choices)} choices where one was asked for")
    if choice.finish_reason in replies.BROKEN_OFF:
        raise replies.Unreadable("was broken off")
    return choice


def generation(
    model: Model,
    choice: Sampled,
    logprobs: list[float | None],
    served_as: str | None,
    usage: Any,
    hide: Hide,
) -> Generation:
    if not choice.token_ids:
        advice = "It has to honour `return_token_ids`, as vLLM and the built-in engine do."
        raise Refusal("sent no token ids", "no_tokens", advice=advice)
    stop = choice.stop_reason
    # vLLM answers under the base's name even once a run has replaced all of its weights.
    name = model.served_as if model.in_training else served_as or model.served_as
    versions = _versions(choice, len(choice.token_ids), name)
    return Generation(
        token_ids=choice.token_ids,
        logprobs=_logprobs(logprobs, len(choice.token_ids)),
        finish_reason=hide(choice.finish_reason or ""),
        stop_reason=hide(stop) if isinstance(stop, str) else stop,
        alternatives=[],
        weight_versions=[(start, hide(version)) for start, version in versions],
        routing=choice.routed_experts,
        usage=replies.usage(usage, model.input_price, model.output_price),
    )


def check_count(made: Generation, prompt: int) -> None:
    if made.usage.input_tokens not in (0, prompt):
        raise bad(f"read {made.usage.input_tokens:,} of {prompt:,} prompt tokens")


def _logprobs(given: list[float | None], count: int) -> list[float]:
    if len(given) != count:
        raise bad(f"sent {count:,} token ids and {len(given):,} log-probabilities")
    finite = [each for each in given if each is not None and IMPOSSIBLE < each < math.inf]
    if len(finite) != count:
        raise bad("sent a log-probability that is null or not finite")
    return finite


def _versions(choice: Sampled, count: int, name: str) -> list[tuple[int, str]]:
    spans = choice.weight_versions or [Span(0)]
    starts = [span.start for span in spans]
    if starts[0] != 0 or starts != sorted(starts) or starts[-1] > count:
        raise bad("sent weight versions that do not cover its tokens")
    # Of spans that begin together, all but the last are empty.
    labels = {span.start: span.version or UNLABELLED for span in spans if span.start < count}
    return [(start, name if label == UNLABELLED else label) for start, label in labels.items()]


def _check_echo(echo: Raw, sent: bytes) -> None:
    """As bytes, since decoding a long prompt would cost more than all the rest of the call."""
    given = bytes(echo)
    if given not in (sent, b"null") and b"".join(given.split()) != sent:
        raise bad("read other prompt ids than those that it was sent")


def _alternatives(choice: Choice, hide: Hide) -> list[dict[str, float]]:
    listed = choice.logprobs and decode(
        choice.logprobs.top_logprobs, list[dict[str, float | None]] | None
    )
    if not listed or len(listed) != len(choice.token_ids or ()):
        raise bad("did not send alternatives for each of its tokens")
    return [
        {hide(text): IMPOSSIBLE if logprob is None else logprob for text, logprob in each.items()}
        for each in listed
    ]
