"""Anthropic's content blocks: a conversation of them as chat messages, and a reply as some."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from inference.engine import nesting
from inference.engine.requests import Call, CalledFunction, ImageUrl, Message, Part
from inference.engine.shapes import invalid
from inference.engine.tools import MALFORMED
from inference.shapes import Json
from recordings.shapes import Choice

# Claude Code begins its system prompt with this line, and changes it in every request.
_BILLING = re.compile(r"\Ax-anthropic-billing-header:.*\n?")


class Typed(Struct, tag_field="type"):
    pass


class Text(Typed, tag="text"):
    text: str


class Inline(Typed, tag="base64"):
    media_type: str
    data: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class Linked(Typed, tag="url"):
    url: str


class Image(Typed, tag="image"):
    source: Inline | Linked


class Thinking(Typed, tag="thinking"):
    thinking: str


class ToolUse(Typed, tag="tool_use"):
    id: str
    name: str
    input: Json


class ToolReference(Typed, tag="tool_reference"):
    tool_name: str


class ToolResult(Typed, tag="tool_result"):
    tool_use_id: str
    content: str | list[Text | Image | ToolReference] | None = None
    is_error: bool | None = None
    status: Literal["completed", "failed"] | None = None


Block = Text | Image | Thinking | ToolUse | ToolResult

_ALLOWED: dict[str, tuple[type[Typed], ...]] = {
    "system": (Text,),
    "user": (Text, Image, ToolResult),
    "assistant": (Text, Thinking, ToolUse),
}


class Turn(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[Block]

    @property
    def blocks(self) -> list[Block]:
        return [Text(self.content)] if isinstance(self.content, str) else self.content


def as_messages(system: str | list[Text] | None, turns: list[Turn]) -> list[Message]:
    """Neighbours of one side are one turn, as Anthropic has it. A system message among them is
    the user's, since many chat templates refuse or drop a second one."""
    _check_places(turns)
    messages = _system(system)
    for is_reply, run in itertools.groupby(turns, lambda turn: turn.role == "assistant"):
        blocks = [block for turn in run for block in turn.blocks]
        calls = messages[-1].tool_calls if messages else None
        messages += [_assistant(blocks)] if is_reply else _user(blocks, calls or [])
    return messages


def of(choice: Choice) -> list[Json]:
    """Silence is an empty text, since agents read the first block without looking."""
    text = [{"type": "text", "text": choice.content}] if choice.content or not choice.calls else []
    return [*text, *map(_tool_use, choice.calls)]


def _check_places(turns: list[Turn]) -> None:
    for at, turn in enumerate(turns):
        for block in turn.blocks:
            if not isinstance(block, _ALLOWED[turn.role]):
                kind = block.__struct_config__.tag
                raise invalid(f"`messages[{at}]` is the {turn.role}'s, and may hold no {kind!r}.")


def _system(system: str | list[Text] | None) -> list[Message]:
    blocks = [Text(system)] if isinstance(system, str) else system or []
    text = "\n".join(filter(None, (_BILLING.sub("", block.text) for block in blocks)))
    return [Message("system", text)] if text else []


def _assistant(blocks: list[Block]) -> Message:
    """Its texts are joined with nothing between, which makes a prefill one with its reply."""
    return Message(
        "assistant",
        "".join(block.text for block in blocks if isinstance(block, Text)),
        "\n".join(block.thinking for block in blocks if isinstance(block, Thinking)),
        [_call(block) for block in blocks if isinstance(block, ToolUse)],
    )


def _user(blocks: list[Block], calls: list[Call]) -> Iterator[Message]:
    """Most templates show no ids, so only its place tells which call a result answers."""
    places = {call.id: place for place, call in enumerate(calls)}
    results = [block for block in blocks if isinstance(block, ToolResult)]
    for result in sorted(results, key=lambda each: places.get(each.tool_use_id, len(places))):
        yield Message("tool", _outcome(result), tool_call_id=result.tool_use_id)
    said = [block for block in blocks if isinstance(block, Text | Image)]
    if said or not results:
        yield Message("user", _parts(said))


def _outcome(result: ToolResult) -> list[Part]:
    content = result.content or []
    parts = _parts([Text(content)] if isinstance(content, str) else content)
    has_failed = result.is_error or result.status == "failed"
    says_so = parts and (parts[0].text or "").lower().startswith("error")
    return [Part("text", "Error:"), *parts] if has_failed and not says_so else parts


def _parts(blocks: Sequence[Text | Image | ToolReference]) -> list[Part]:
    return [_part(block) for block in blocks]


def _part(block: Text | Image | ToolReference) -> Part:
    if isinstance(block, Image):
        return Part("image_url", image_url=ImageUrl(block.source.url))
    # Every tool is shown from the start, so a reference need only name one.
    return Part("text", block.text if isinstance(block, Text) else block.tool_name)


def _call(block: ToolUse) -> Call:
    arguments = block.input[MALFORMED] if _is_wrapped(block.input) else block.input
    return Call(CalledFunction(block.name, arguments), block.id)


def _tool_use(call: Json) -> Json:
    id, function = call["id"].replace("call_", "toolu_"), call["function"]
    return {"type": "tool_use", "id": id, "name": function["name"], "input": _input(function)}


def _input(function: Json) -> Json:
    """What only looks wrapped is wrapped too, so that `_call` always gets the original back."""
    wrapped = {MALFORMED: function["arguments"]}
    try:
        parsed = nesting.decode(function["arguments"] or "{}", Json)
    except ValueError:
        return wrapped
    return wrapped if _is_wrapped(parsed) else parsed


def _is_wrapped(input: Json) -> bool:
    return len(input) == 1 and isinstance(input.get(MALFORMED), str)
