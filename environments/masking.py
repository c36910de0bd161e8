"""Take secrets out of text and JSON, in the spellings that code prints them by accident."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

Value = TypeVar("Value")

# A shorter value turns up in ordinary text by chance, and masking it there would give it away.
SHORTEST = 8

_MARK = re.compile(r"\[secret \w*\]")
# Under these keys an author or an agent chooses the shape. Elsewhere the hub does.
_FREE_FORM = frozenset({"metadata", "detail", "input", "input_schema"})
_STRUCTURAL = frozenset({"role", "type", "source", "kind", "status"})


class Mask:
    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        marks = {
            spelling: "[secret {}]".format(re.sub(r"\W", "_", name[:40]))
            for name, value in secrets
            if len(value.strip()) >= SHORTEST
            for spelling in _spellings(value.strip())
        }
        # Longest first, since one secret may hold another.
        self._marks = dict(sorted(marks.items(), key=lambda pair: -len(pair[0])))

    def __bool__(self) -> bool:
        return bool(self._marks)

    def text(self, text: str) -> str:
        """In one pass, or each mark would be searched for the next secret, and grow."""
        if not (found := [spelling for spelling in self._marks if spelling in text]):
            return text
        return re.sub("|".join(map(re.escape, found)), lambda match: self._marks[match[0]], text)

    def json(self, value: Any, *, free: bool = False) -> Any:
        """Plain data with every string masked. With `free`, no key means anything to the hub."""
        return self._walk(msgspec.to_builtins(value), free) if self._marks else value

    def struct(self, value: Value) -> Value:
        return msgspec.convert(self.json(value), type(value)) if self._marks else value

    def _walk(self, value: Any, free: bool) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._walk(item, free) for item in value]
        if not isinstance(value, dict):
            return value
        if free:
            return {self.text(key): self._walk(inner, True) for key, inner in value.items()}
        return {
            key: inner if key in _STRUCTURAL else self._walk(inner, key in _FREE_FORM)
            for key, inner in value.items()
        }


def has_mark(value: object) -> bool:
    return _MARK.search(msgspec.json.encode(value).decode()) is not None


def could_be(masked: str, original: str) -> bool:
    """Whether the texts agree outside the marks."""
    first, *others = _MARK.split(masked)
    if not others:
        return masked == original
    position = len(first)
    for part in others[:-1]:
        if (found := original.find(part, position)) < 0:
            return False
        position = found + len(part)
    return original.startswith(first) and original[position:].endswith(others[-1])


def _spellings(value: str) -> set[str]:
    encoded = base64.b64encode(value.encode()).decode().rstrip("=")
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe=""), encoded}
