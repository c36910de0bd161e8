"""OpenAI's chat messages and tools as the hub's, and a player's turn as a chat completion."""

import json
import re
from typing import Any

from ...wire import Json
from . import plays
from .base import Unfit

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,")
_ROLES = {"developer": "system", "system": "system", "assistant": "assistant", "tool": "tool"}


def message(native: Json) -> Json:
    blocks = [*_blocks(native.get("content")), *map(_call, native.get("tool_calls") or ())]
    converted = plays.message(_ROLES.get(native["role"], "user"), blocks)
    if converted["role"] == "tool":
        converted["call_id"] = native.get("tool_call_id")
    return converted


def tool(native: Json) -> Json:
    if not (function := native.get("function")):
        raise Unfit(f"It asks for a provider's own tool, {native.get('type')!r}.")
    description, schema = function.get("description") or "", function.get("parameters")
    return plays.tool(function["name"], description, schema)


def gist(converted: Json) -> object:
    """What stays the same when a framework parses a message and writes it out again."""
    texts = (block["text"].strip() for block in converted["blocks"] if block["type"] == "text")
    others = [block for block in converted["blocks"] if block["type"] != "text"]
    return converted["role"], "".join(texts), json.dumps(others, sort_keys=True)


def assistant(text: str, calls: dict[str, Json]) -> Json:
    """`calls` are by the ids that they are to have."""
    native: Json = {"role": "assistant", "content": text}
    if calls:
        native["tool_calls"] = [
            {"id": id, "type": "function", "function": _function(call)}
            for id, call in calls.items()
        ]
    return native


def completion(model: str, native: Json) -> Json:
    """It has no usage, since a player's tokens are not the environment's to count."""
    reason = "tool_calls" if "tool_calls" in native else "stop"
    choice = {"index": 0, "message": native, "finish_reason": reason}
    head = {"id": "turn", "object": "chat.completion", "created": 0, "model": model}
    return head | {"choices": [choice]}


def _function(call: Json) -> Json:
    return {"name": call["tool"], "arguments": json.dumps(call["input"], ensure_ascii=False)}


def _blocks(content: Any) -> list[Json]:
    if isinstance(content, list):
        return [*map(_block, content)]
    return [{"type": "text", "text": str(content)}] if content else []


def _block(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if part["type"] != "image_url":
        raise Unfit(f"It sends {part['type']!r} content, and a player is shown text and images.")
    url = part["image_url"] if isinstance(part["image_url"], str) else part["image_url"]["url"]
    if not (head := _DATA_URL.match(url)):
        raise Unfit("It shows an image by its address, which an episode has no network to fetch.")
    return {"type": "image", "data": url[head.end() :], "mimeType": head[1]}


def _call(native: Json) -> Json:
    name, arguments = native["function"]["name"], native["function"]["arguments"]
    parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    return {"type": "tool_call", "id": native["id"], "name": name, "input": parsed}
