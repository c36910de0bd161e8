"""What an object keeps in its attributes, as JSON."""

import dataclasses
import datetime
import decimal
import enum
import math
import sys
import types
import uuid
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..wire import Json

MOST_VALUES, DEEPEST = 200_000, 12
# Both ORS libraries' own.
_NOT_STATE = ("task_spec", "_toolset_instances")
_AS_TEXT = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID)


class _TooLarge(Exception):
    pass


def read(holder: object) -> Json | None:
    """None where it is too large. What is no plain record, such as a connection, becomes null."""
    walk = _Walk(holder)
    own = {name: value for name, value in vars(holder).items() if name not in _NOT_STATE}
    try:
        state: Json = walk.plain(own, (id(holder),))
    except _TooLarge:
        return None
    return state


class _Walk:
    def __init__(self, holder: object) -> None:
        self._package = _package(holder)
        self._values = 0

    def plain(self, value: Any, above: tuple[int, ...]) -> Any:
        self._values += 1
        if self._values > MOST_VALUES:
            raise _TooLarge
        if isinstance(value, enum.Enum):
            value = value.value
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if isinstance(value, (str, *_AS_TEXT)):
            return _text(value)
        if id(value) in above or len(above) > DEEPEST:
            return None
        return self._inside(value, (*above, id(value)))

    def _inside(self, value: Any, above: tuple[int, ...]) -> Any:
        if (fields := self._fields(value)) is not None:
            return {_text(key): self.plain(inner, above) for key, inner in fields.items()}
        if isinstance(value, list | tuple | deque):
            return [self.plain(item, above) for item in value]
        if isinstance(value, set | frozenset):
            return sorted((self.plain(item, above) for item in value), key=repr)
        return None

    def _fields(self, value: Any) -> Mapping[Any, Any] | None:
        if isinstance(value, Mapping):
            return value
        kind = type(value)
        if dataclasses.is_dataclass(kind):
            return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(kind)}
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return dict(zip(kind._fields, value, strict=True))
        is_record = kind is types.SimpleNamespace or hasattr(kind, "model_dump")
        return getattr(value, "__dict__", None) if is_record or self._is_authors(value) else None

    def _is_authors(self, value: object) -> bool:
        package = _package(value)
        path = getattr(sys.modules.get(package), "__file__", None) or ""
        is_library = package in sys.stdlib_module_names or "site-packages" in path
        return package == self._package or not is_library


def _package(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
