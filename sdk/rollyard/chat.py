"""Between an episode and OpenAI's chat format, for an agent that calls a recording."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from rollyard._client import AsyncEpisode, Episode
from rollyard._endings import how_to_end
from rollyard.types import Call, Message

__all__ = ["calls", "messages", "tools"]

# What a step takes. A model must not escape its score by writing more.
_MOST_CALLS = 256
_LONGEST_NAME = 1000
_DEEPEST_INPUT = 32

_Json = dict[str, Any]


def messages(episode: Episode | AsyncEpisode) -> list[Any]:
    """Its `observation`, to add to the conversation. The first also says how to end."""
    new = [each for message in episode.observation for each in _as_chat(message)]
    if episode.steps or not (ending := how_to_end(episode.tools, episode.terminal_tool)):
        return new
    # Many chat templates take no second system message.
    system = [new.pop(0)["content"]] if new and new[0]["role"] == "system" else []
    return [{"role": "system", "content": "\n\n".join([*system, ending])}, *new]


def tools(episode: Episode | AsyncEpisode) -> list[Any]:
    """Those on offer now. The terminal tool is left out, since a reply of text goes to it."""
    terminal = episode.terminal_tool and episode.terminal_tool.name
    return [
        _function(
            name=tool.name,
            description=tool.description,
            parameters=tool.input_schema or {"type": "object", "properties": {}},
        )
        for tool in episode.tools
        if tool.name != terminal
    ]


def calls(tool_calls: Iterable[Any] | None) -> list[Call]:
    """A reply's `tool_calls`, as objects or as dicts, for `step`. Nonsense is answered, not run."""
    written = msgspec.convert(list(tool_calls or ()), list[_Written], from_attributes=True)
    return [_as_call(each) for each in written[:_MOST_CALLS]]


class _Called(msgspec.Struct):
    name: str
    arguments: str


class _Written(msgspec.Struct):
    id: str
    function: _Called


def _as_call(written: _Written) -> Call:
    name, arguments = written.function.name, written.function.arguments
    call = Call(tool=name[:_LONGEST_NAME], input={}, id=written.id)
    try:  # Many models write nothing at all for a tool that takes nothing.
        input = msgspec.json.decode(arguments.strip() or "{}", type=_Json)
        if _depth(input) <= _DEEPEST_INPUT:
            return call | {"input": input}
    except (ValueError, RecursionError):
        pass
    return call | {"unparsed": arguments}


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _as_chat(message: Message) -> Iterator[_Json]:
    """A prompt may hold worked examples, with calls and results among its blocks."""
    results = _of(message.blocks, "tool_result")
    for result in results:
        yield _answer(result["tool_call_id"], result["blocks"])
    if results and len(results) == len(message.blocks):
        return
    if message.role == "assistant":
        yield _example(message)
    elif message.role == "tool" and message.call_id:
        yield _answer(message.call_id, message.blocks)
    elif message.role == "system":
        yield {"role": "system", "content": message.text}
    else:
        yield {"role": "user", "content": _content(message.blocks)}


def _example(message: Message) -> _Json:
    made = [
        {"id": call["id"]} | _function(name=call["name"], arguments=json.dumps(call["input"]))
        for call in _of(message.blocks, "tool_call")
    ]
    thoughts = "\n".join(block["text"] for block in _of(message.blocks, "reasoning"))
    more = {"tool_calls": made, "reasoning_content": thoughts}
    return {"role": "assistant", "content": message.text} | {k: v for k, v in more.items() if v}


def _answer(call_id: str, blocks: list[_Json]) -> _Json:
    return {"role": "tool", "tool_call_id": call_id, "content": _content(blocks)}


def _content(blocks: list[_Json]) -> str | list[_Json]:
    if not _of(blocks, "image"):
        return "\n".join(block["text"] for block in _of(blocks, "text"))
    return [_part(block) for block in _of(blocks, "text", "image")]


def _part(block: _Json) -> _Json:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    url = f"data:{block['mimeType']};base64,{''.join(block['data'].split())}"
    return {"type": "image_url", "image_url": {"url": url}}


def _function(**fields: Any) -> _Json:
    return {"type": "function", "function": fields}


def _of(blocks: list[_Json], *types: str) -> list[_Json]:
    return [block for block in blocks if block["type"] in types]
