"""JSON that a model wrote. What is too deep counts as malformed, and so stays text."""

from typing import Any, TypeVar

import msgspec

Shape = TypeVar("Shape")

# Near Python's own limit a value parses, and then overflows the stack of whatever reads it next.
DEEPEST = 64


def decode(text: str, shape: type[Shape]) -> Shape:
    """Raises `ValueError`."""
    try:
        if not is_too_deep(value := msgspec.json.decode(text, type=shape)):
            return value
    except RecursionError:
        pass
    raise ValueError(f"It is nested more than {DEEPEST} deep.")


def is_too_deep(value: Any, levels: int = DEEPEST) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not levels or any(is_too_deep(part, levels - 1) for part in parts)
