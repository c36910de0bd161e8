"""Read a chat completion, in any of the ways that "OpenAI-compatible" servers write one."""

import json
import re
from typing import Any

import msgspec

from inference.shapes import Completion, Json, ToolCall, Usage

MOST_TOKENS = 2**32
# The server gave up part of the way through, so the text is not all that the model had to say.
BROKEN_OFF = ("abort", "aborted", "error", "insufficient_system_resource")
_THOUGHTS = ("thinking", "reasoning")


class Unreadable(ValueError):
    """Its message goes on from "The reply"."""


class Withheld(Unreadable):
    """By the endpoint's filter, which others report with a 400."""


class Errored(Unreadable):
    """It is an error, sent with the status 200."""


def decode(body: bytes) -> Any:
    """Raises `Unreadable`."""
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:
            return msgspec.json.decode(_mended(body))
    except (ValueError, RecursionError):
        raise Unreadable("is not JSON") from None


def completion(document: Any, input_price: float | None, output_price: float | None) -> Completion:
    """Raises `Unreadable`. A reply with no message is the endpoint's failure, and no answer."""
    match document:
        case {"choices": [{"finish_reason": reason}, *_]} if reason in BROKEN_OFF:
            raise Unreadable("was broken off")
        case {"choices": [{"finish_reason": "content_filter"}, *_]}:
            raise Withheld("was stopped by a content filter")
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            content = message.get("content")
        case _:
            raise Unreadable("is not a chat completion")
    if not isinstance(content, str | list | None):
        raise Unreadable("has content that is not text")
    reasoning = _text(message.get("reasoning_content")) or _text(message.get("reasoning"))
    answer = Completion(
        text=_text(content) or _text(message.get("refusal")),
        calls=_calls(message.get("tool_calls") or []),
        reasoning=reasoning or _thoughts(content),
        finish_reason=_text(choice.get("finish_reason")),
        usage=usage(document.get("usage"), input_price, output_price),
        document=document,
    )
    # A model that chose to say nothing still stopped for a reason, or spent a token on it.
    signs = answer.text, answer.calls, answer.reasoning, answer.finish_reason
    if content is None and not (any(signs) or answer.usage.output_tokens):
        raise Unreadable("has no content and no finish reason")
    return answer


def _mended(body: bytes) -> str:
    """Python's servers write `-Infinity`, and a token limit can cut a character in half."""
    loose = json.loads(body.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
    return re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(loose, ensure_ascii=False))


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    said = (part for part in content if not _is_thought(part))
    return "".join(_text(part.get("text") if isinstance(part, dict) else part) for part in said)


def _thoughts(content: Any) -> str:
    parts = filter(_is_thought, content if isinstance(content, list) else [])
    return "".join(_text(part.get(part["type"]) or part.get("text")) for part in parts)


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _THOUGHTS


def _calls(listed: Any) -> list[ToolCall]:
    if not isinstance(listed, list) or not all(isinstance(call, dict) for call in listed):
        raise Unreadable("has tool calls that are not a list of objects")
    return [_call(call) for call in listed]


def _call(call: Json) -> ToolCall:
    """A missing name or broken arguments are the model's mistakes, so they are passed on."""
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(_text(call.get("id")), _text(function.get("name")), arguments)


def usage(stated: Any, input_price: float | None, output_price: float | None) -> Usage:
    """Where the endpoint does not count, the cost is unknown, and not 0."""
    read = _count(stated, "prompt_tokens", "input_tokens")
    written = _count(stated, "completion_tokens", "output_tokens")
    if read:  # Some count reasoning, which is paid for as output, in the total alone.
        written = max(written, _count(stated, "total_tokens") - read)
    if input_price is None or output_price is None or not (read or written):
        return Usage(read, written)
    return Usage(read, written, (read * input_price + written * output_price) / 1e6)


def _count(stated: Any, *names: str) -> int:
    for value in map(stated.get, names) if isinstance(stated, dict) else ():
        if isinstance(value, int | float) and 0 <= value <= MOST_TOKENS:
            return int(value)
    return 0
