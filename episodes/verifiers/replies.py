"""Read a judge's reply. What is in doubt is refused, since it may be the agent's own words."""

import json
import re
from typing import Any

from episodes.shapes import Json
from inference.asking import Unusable
from jobs.models import storable

_FENCE = re.compile(r"```(?:json)?\s*\Z", re.IGNORECASE)
_OPENING = re.compile(r"^(?:```(?:json)?)?[ \t]*(?=\{)", re.IGNORECASE | re.MULTILINE)
# The object itself may quote the closing tag.
_THOUGHT = re.compile(r"\A(?:.*</think>(?=\s*[{`])|.*</think>)", re.DOTALL)
_YES_OR_NO = {"yes": True, "no": False}


def read(reply: str, key: str) -> tuple[Any, str]:
    """The value under the key, and the reasoning, from the one JSON object that ends the reply."""
    text = reply.strip()
    if not text.startswith(("{", "```")):
        text = _THOUGHT.sub("", text).strip()
    if text.startswith("<think>"):
        raise Unusable("It ends before its thinking does.")
    if (opening := _OPENING.search(text)) is None:
        raise Unusable("It holds no JSON object.")
    before = _FENCE.sub("", text[: opening.start()]).strip()
    try:
        found = json.loads(
            text[opening.end() :].removesuffix("```"), strict=False, object_pairs_hook=_unique
        )
    except (ValueError, RecursionError):
        raise Unusable("It does not end with one valid JSON object.") from None
    if key not in found or f'"{key}"' in before:
        raise Unusable(f'It must give "{key}" exactly once.')
    reasoning = found.get("reasoning", before)
    return found[key], storable(reasoning if isinstance(reasoning, str) else json.dumps(reasoning))


def number(value: object, top: int) -> float:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= top:
        raise Unusable(f"The score must be a number from 0 to {top}.")
    return value


def yes_or_no(value: object) -> bool:
    return value if isinstance(value, bool) else _YES_OR_NO[choice(value, *_YES_OR_NO)]


def choice(value: object, *allowed: str) -> str:
    if (word := str(value).strip().lower()) not in allowed:
        raise Unusable(f"The verdict must be one of: {', '.join(allowed)}.")
    return word


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise Unusable("It gives a key twice.")
    return found
