"""A manifest's `arguments`, for the formats that read them themselves."""

import dataclasses
import typing
from typing import Any, TypeVar

from ...wire import Json
from .base import Unfit

T = TypeVar("T")

_WORDS = {bool: "true or false", str: "a string", list: "a list", dict: "a table"}


def read(kind: type[T], arguments: Json) -> T:
    """As an instance of that dataclass."""
    hints = typing.get_type_hints(kind)
    for key, value in arguments.items():
        if key not in hints:
            raise Unfit(f"`arguments` has no key {key!r}. Its keys are {', '.join(hints)}.")
        _check(f"arguments.{key}", value, hints[key])
    assert dataclasses.is_dataclass(kind)
    return kind(**arguments)


def _check(place: str, value: Any, hint: Any) -> None:
    inner = typing.get_args(hint)
    if type(None) in inner:  # TOML has no null.
        return _check(place, value, inner[0])
    expected = typing.get_origin(hint) or hint
    if expected is not Any and not isinstance(value, expected):
        raise Unfit(f"{place} must be {_WORDS[expected]}, not {value!r}.")
    if inner:
        for key, item in value.items() if expected is dict else enumerate(value):
            _check(f"{place}.{key}", item, inner[-1])
    return None
