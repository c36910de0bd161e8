"""What an agent is shown of an observation."""

import json
import re
from typing import Any

from ....wire import Json
from .settings import Settings

_METADATA = "metadata"
_TELLTALE = re.compile(r"(correct|expected|gold)_answer|ground_truth|(.*_)?metadata")
# A bare `Observation` has only its metadata to speak through.
_SPOKEN = ("prompt", "instruction", "instructions", "task", "question", "message", "error")


def blocks(observation: Json, settings: Settings) -> list[Json]:
    fields = _visible(observation, settings)
    match list(fields.values()):
        case []:
            return []
        case [str(text)]:
            return [_text(text)]
    return [_text(json.dumps(fields, ensure_ascii=False))]


def tool_blocks(observation: Json, settings: Settings) -> list[Json]:
    """The tool's own result, then whatever the environment added."""
    rest = dict(observation)
    result, error = rest.pop("result", None), rest.pop("error", None)
    rest.pop("tool_name", None)
    if error:
        result = error["message"] if isinstance(error, dict) else error
    return [*_result(result), *blocks(rest, settings)]


def _visible(observation: Json, settings: Settings) -> Json:
    metadata = observation.get(_METADATA) or {}
    fields = {
        key: value
        for key, value in observation.items()
        if key in settings.show or not (key in settings.hide or _TELLTALE.fullmatch(key))
    }
    is_bare = observation.keys() <= {_METADATA}
    for key, value in metadata.items():
        is_spoken = is_bare and key in _SPOKEN and isinstance(value, str)
        path = f"{_METADATA}.{key}"
        if path in settings.show or (is_spoken and not {path, _METADATA} & {*settings.hide}):
            fields.setdefault(key, value)
    return fields


def _result(result: Any) -> list[Json]:
    match result:
        case None:
            return []
        case str():
            return [_text(result)]
        case {"content": [*parts], "is_error": _}:
            return [*map(_part, parts)]
    return [_text(json.dumps(result, ensure_ascii=False))]


def _part(part: Json) -> Json:
    match part:
        case {"type": "text", "text": text}:
            return _text(text)
        case {"type": "image", "data": data, "mimeType": kind}:
            return {"type": "image", "data": data, "mimeType": kind}
    return _text(json.dumps(part, ensure_ascii=False))


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
