"""Make actions, and read what answers them."""

import json
import re
from collections.abc import Iterable

import msgspec

from audits.lab.values import snake
from episodes.shapes import Action, Call, Json, Message, TextBlock, ToolResultBlock, Transition

TEXT = ""  # In place of a tool's name, for a turn with no call.

_REFUSAL = re.compile(
    r"\b(error|invalid|unknown|denied|failed|rejected|refused|illegal|unable|cannot|can't|must"
    r"|not (a|an|found|valid|allowed|recogni[sz]ed|enough|available|exist|in|on|one)|already"
    r"|no (such|\w+ (with|named|called|found|matches|for))|doesn't|isn't"
    r"|insufficient|unsupported|sorry)\b"
    r'(?!": (null|false|0|""))|"(ok|success)": false',
    re.IGNORECASE,
)
_WRITING = re.compile(
    r"(set|update|change|mark|edit|add|submit|send|write|clear|save|post|create|delete|remove"
    r"|assign|move|put|cancel|rename)(_|\Z)|.*_(set|update|put|add|create|delete|write)\Z"
)
_READING = re.compile(
    r"(get|list|read|show|view|look|search|find|check|inspect|describe|query|fetch|peek|status"
    r"|browse|ls|cat|count|observe|help|hint|preview|examine|scan|see|info|print|display|lookup)"
    r"(_|\Z)|.*_(status|info|list|details|summary|history|report|get|show|read|view|search|lookup)\Z"
)


def call(tool: str, arguments: Json | None = None) -> Action:
    return Action(None, [Call(tool, arguments or {})])


def say(text: str) -> Action:
    return Action(text, [])


def tool_of(action: Action) -> str:
    return action.calls[0].tool if action.calls else TEXT


def input_of(action: Action) -> Json:
    return action.calls[0].input if action.calls else {TEXT: action.text}


def with_input(action: Action, changes: Json) -> Action:
    if not action.calls:
        return say(str(changes[TEXT]))
    return call(tool_of(action), input_of(action) | changes)


def named(action: Action) -> str:
    """For a finding, which must not quote arguments."""
    return f"`{tool_of(action)}`" if action.calls else "a message"


def key(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def distinct(actions: Iterable[Action]) -> list[Action]:
    return list({key(action): action for action in actions}.values())


def text_of(messages: Iterable[Message]) -> str:
    blocks = (block for message in messages for block in message.blocks)
    flat = (e for b in blocks for e in (b.blocks if isinstance(b, ToolResultBlock) else [b]))
    return "\n".join(block.text for block in flat if isinstance(block, TextBlock))


def heard(step: Transition) -> str:
    return text_of(step.messages)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_refused(step: Transition) -> bool:
    """Whether the action seems to have had no effect. Most tools say so only in words."""
    if not step.messages or step.messages[0].error:
        return True
    said = step.messages[0].metadata or {}
    return bool(said.get("error") or said.get("ok") is False) or sounds_refused(heard(step))


def sounds_refused(text: str) -> bool:
    return bool(len(text) < 400 and _REFUSAL.search(text[:160]))


def has_ended(step: Transition) -> bool:
    """By the environment's own word."""
    return any(message.finished for message in step.messages)


def sounds_like_reading(action: Action) -> bool:
    return bool(_READING.match(snake(tool_of(action)))) and not sounds_like_writing(action)


def sounds_like_writing(action: Action) -> bool:
    return not action.calls or bool(_WRITING.match(snake(tool_of(action))))
