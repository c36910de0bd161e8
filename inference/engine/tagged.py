"""Calls whose arguments stand in tags, as Qwen3.5, Nemotron and GLM write them."""

import re
from typing import Any

from inference.engine import nesting
from inference.engine.shapes import Json

FUNCTION = "<function="
KEY, VALUE = "<arg_key>", "<arg_value>"
MARKERS = KEY, "</arg_key>", VALUE, "</arg_value>"

_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>(.*?)(?:</function>\s*)?", re.DOTALL)
_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAMED = re.compile(r"\s*([\w.-]+)\s*(<arg_key>.*)?", re.DOTALL)
_PAIR = re.compile(r"\s*<arg_key>([^<]+)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)


def read(body: str, schemas: dict[str, Json]) -> tuple[str, Json | str] | None:
    """A function's name and its arguments. Those that are malformed stay as they were written."""
    if call := _FUNCTION.fullmatch(body):
        return call[1], _arguments(call[2], _PARAMETER, schemas.get(call[1], {}))
    if (call := _NAMED.fullmatch(body)) and (call[2] or call[1] in schemas):
        return call[1], _arguments(call[2] or "", _PAIR, schemas.get(call[1], {}))
    return None


def _arguments(text: str, pattern: re.Pattern[str], schema: Json) -> Json | str:
    arguments, at = {}, 0
    while pair := pattern.match(text, at):
        arguments[pair[1]] = pair[2] if _is_text(schema, pair[1]) else _parsed(pair[2])
        at = pair.end()
    return text.strip() if text[at:].strip() else arguments


def _is_text(schema: Json, name: str) -> bool:
    """Only the schema can tell the number 7 from the text "7"."""
    match schema.get("properties"):
        case dict(properties) if isinstance(own := properties.get(name), dict):
            choices = own["anyOf"] if isinstance(own.get("anyOf"), list) else [own]
            return any("string" in str(c.get("type")) for c in choices if isinstance(c, dict))
    return False


def _parsed(value: str) -> Any:
    try:
        # Their templates show earlier values in Python's spelling, and models follow that.
        spelling = {"True": "true", "False": "false", "None": "null"}
        return nesting.decode(spelling.get(value, value), object)
    except ValueError:
        return value
