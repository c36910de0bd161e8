"""Where a replay first parts from its recording."""

from typing import Any

import msgspec
from msgspec import Struct

from episodes.shapes import Json


class Difference(Struct):
    seq: int | None  # None for the opening, and for a settlement.
    field: str
    recorded: Any
    replayed: Any

    def __str__(self) -> str:
        where = "the opening" if self.seq is None else f"step {self.seq}"
        return f"{where} differs in `{self.field}`"


def first(seq: int | None, recorded: Json, replayed: Json) -> Difference | None:
    """Narrowed down to the innermost value, with a path such as `messages[0].blocks[0].text`."""
    if recorded == replayed:
        return None
    field, before, after = "", msgspec.to_builtins(recorded), msgspec.to_builtins(replayed)
    while inner := _narrower(before, after):
        name, before, after = inner
        field += name
    return Difference(seq, field.lstrip("."), before, after) if field else None


def _narrower(before: Any, after: Any) -> tuple[str, Any, Any] | None:
    if isinstance(before, dict) and isinstance(after, dict):
        parts = [(f".{key}", before.get(key), after.get(key)) for key in before | after]
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        parts = [(f"[{n}]", *pair) for n, pair in enumerate(zip(before, after, strict=True))]
    else:
        return None
    return next((part for part in parts if part[1] != part[2]), None)
