"""Calls between <tool_call> tags: a JSON object in the Hermes form, or further tags."""

import itertools
import json
import re
import secrets
from typing import Any, Literal

from inference.engine import nesting, tagged
from inference.engine.shapes import Json

Form = Literal["json", "function", "pairs"]

OPEN, CLOSE = "<tool_call>", "</tool_call>"
# Where a call's arguments have to be an object, those that are none stand under this key.
MALFORMED = "INVALID_JSON"

INSTRUCTIONS = """\
You have these tools, each described by a line of JSON:
<tools>
{signatures}
</tools>

To call a tool, reply with its name and arguments as JSON between <tool_call> tags:
<tool_call>
{{"name": <name>, "arguments": <object>}}
</tool_call>"""

_HEAD = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"\\]+)"\s*,\s*"arguments"\s*:')


def spell_out(messages: list[Json], tools: list[Json]) -> list[Json]:
    """The same conversation in plain turns, for a template that knows nothing of tools."""
    plain: list[Json] = []
    answers: Json | None = None
    for are_results, run in itertools.groupby(messages, lambda each: each["role"] == "tool"):
        if are_results:  # Together, or parallel results would look like several turns.
            results = (f"<tool_response>\n{each['content']}\n</tool_response>" for each in run)
            plain.append(answers := {"role": "user", "content": "\n".join(results)})
            continue
        said = list(map(_with_calls_as_text, run))
        if answers and said[0]["role"] == "user":  # Many templates need the roles to alternate.
            answers["content"] = _followed(answers["content"], said.pop(0)["content"])
        plain += said
    if not tools:
        return plain
    system = [plain.pop(0)["content"]] if plain[0]["role"] == "system" else []
    instructions = INSTRUCTIONS.format(signatures="\n".join(map(_dump, tools)))
    return [{"role": "system", "content": "\n\n".join([*system, instructions])}, *plain]


def with_objects(message: Json) -> Json:
    """For a template that writes each argument in tags, and would fail on malformed ones."""
    calls = [
        call | {"function": call["function"] | {"arguments": {MALFORMED: written}}}
        if isinstance(written := call["function"]["arguments"], str)
        else call
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def opening(name: str | None, form: Form = "json") -> str:
    """The start of a call, which leaves the model no choice but to make one."""
    if form == "function":
        return f"{OPEN}\n" + (f"{tagged.FUNCTION}{name}>\n" if name else "")
    if form == "pairs":
        return OPEN + (name or "")
    return f'{OPEN}\n{{"name":' + (f' {_dump(name)}, "arguments":' if name else "")


def split(text: str, schemas: dict[str, Json] | None = None) -> tuple[str, list[Json]]:
    """A reply's prose and its calls. What names no function stays in the prose."""
    prose, calls, at = "", [], 0
    while (start := text.find(OPEN, at)) >= 0:
        body, end = _body(text, start + len(OPEN))
        found = _calls_in(body) or _tagged_call(body, schemas or {})
        prose += text[at:start] if found else text[at:end]
        calls += found
        at = end
    prose += text[at:]
    return prose.rstrip() if calls else prose, calls


def _with_calls_as_text(message: Json) -> Json:
    if "tool_calls" not in message:  # Its content may be parts.
        return message
    calls = [
        f'{OPEN}\n{{"name": {_dump(function["name"])}, '
        f'"arguments": {_as_text(function["arguments"])}}}\n{CLOSE}'
        for function in (call["function"] for call in message.get("tool_calls", ()))
    ]
    rest = {key: value for key, value in message.items() if key != "tool_calls"}
    return rest | {"content": "\n".join(filter(None, [message["content"], *calls]))}


def _followed(text: str, content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return f"{text}\n\n{content}"
    return [{"type": "text", "text": text}, *content]


def _body(text: str, start: int) -> tuple[str, int]:
    """What a call's tags hold, and where the call ends. The closing tag may be missing."""
    try:  # An argument may itself hold a tag.
        first = len(text) - len(text[start:].lstrip())
        past = json.JSONDecoder().raw_decode(text, first)[1]
    except (ValueError, RecursionError):
        past = start
    if CLOSE.startswith(text[past:].lstrip()):  # The reply may end inside the tag.
        return text[start:past], len(text)
    closing, following = text.find(CLOSE, past), text.find(OPEN, past)
    if closing >= 0 and not 0 <= following < closing:
        return text[start:closing], closing + len(CLOSE)
    end = past if past > start else following if following >= 0 else len(text)
    return text[start:end], end


def _calls_in(body: str) -> list[Json]:
    try:
        parsed: Any = nesting.decode(body, object)
    except ValueError:
        # The arguments stay as they were written, so that the caller can tell the model.
        head = _HEAD.match(body)
        return [_call(head[1], body[head.end() :].strip().removesuffix("}"))] if head else []
    # SmolLM2 writes several calls as one list.
    items = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in items):
        return []
    return [
        _call(each["name"], _as_text(each.get("arguments", each.get("parameters", {}))))
        for each in items
    ]


def _tagged_call(body: str, schemas: dict[str, Json]) -> list[Json]:
    call = tagged.read(body, schemas)
    return [_call(call[0], _as_text(call[1]))] if call else []


def _call(name: str, arguments: str) -> Json:
    function = {"name": name, "arguments": arguments}
    return {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": function}


def _as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else _dump(arguments)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
