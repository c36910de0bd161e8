"""JSON from a caller, as a typed value, or as a refusal that says what to send."""

import difflib
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from rollyard import HubError

Body = TypeVar("Body")

# Deeper JSON overflows the stack of a parser further on, and that would look like a fault.
DEEPEST_BODY = 100


def decode(content: bytes, shape: type[Body], *, mend: bool = False) -> Body:
    try:
        return _decode(content, shape)
    except HubError:
        if mend and (strict := mended(content)):
            return _decode(strict, shape)
        raise


def _decode(content: bytes, shape: type[Body]) -> Body:
    try:
        if content.count(b"[") + content.count(b"{") > DEEPEST_BODY:
            check_depth(msgspec.json.decode(content))
        return msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError as error:
        detail = f"The request is not valid: {str(error)[:500].replace('`$.', '`')}."
        raise HubError(422, "invalid", detail, _advice(str(error), shape)) from None
    except ValueError as error:
        detail = f"The body is not valid JSON: {error}."
        raise HubError(400, "malformed", detail, "Send one JSON object, in UTF-8.") from None
    except RecursionError:
        raise too_deep() from None


def _advice(complaint: str, shape: type) -> str:
    if not (isinstance(shape, type) and issubclass(shape, msgspec.Struct)):
        return "/docs/api/ describes each request."
    complaint, _, path = complaint.partition(" - at `$")
    known = _innermost(msgspec.inspect.type_info(shape), re.findall(r"\w+", path))
    fields = {field.encode_name: field.required for field in known.fields}
    unknown = re.fullmatch(r"Object contains unknown field `([^`]{1,100})`", complaint)
    if unknown and (holder := _holder(known, unknown[1])):
        return f"Put it in `{holder}`."
    if unknown and (nearest := difflib.get_close_matches(unknown[1], fields, n=1)):
        return f"Did you mean `{nearest[0]}`?"
    return what_it_takes(fields)


def _holder(shape: Any, name: str) -> str | None:
    """The field whose own struct has this name, as `config` has `max_steps`."""
    for field in shape.fields:
        if any(inner.encode_name == name for inner in getattr(field.type, "fields", ())):
            return str(field.encode_name)
    return None


def _innermost(shape: Any, path: list[str]) -> Any:
    """The last struct on the way to a bad value, such as `config` or one of `calls`."""
    for name in path:
        inner = next((field.type for field in shape.fields if field.encode_name == name), None)
        inner = getattr(inner, "item_type", inner)
        kinds = getattr(inner, "types", [inner])  # A union has one struct at most.
        shape = next((k for k in kinds if isinstance(k, msgspec.inspect.StructType)), shape)
    return shape


def mended(content: bytes) -> bytes | None:
    """A model's arguments may hold anything, and that is for the tool to answer, not the hub.

    Numbers that JSON lacks become text, which pydantic reads back, and half a character a `?`.
    """

    def number(text: str) -> float | str:
        return value if math.isfinite(value := float(text)) else text

    try:
        document = json.loads(content.decode(), parse_constant=str, parse_float=number)
        return json.dumps(document, ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):
        return None


def check_depth(document: Any) -> None:
    level = [document]
    for _ in range(DEEPEST_BODY + 1):
        if not (nested := [item for item in level if isinstance(item, dict | list)]):
            return
        level = [
            inner for item in nested for inner in (item.values() if type(item) is dict else item)
        ]
    raise RecursionError


def too_deep() -> HubError:
    detail = f"The body is nested more than {DEEPEST_BODY} levels deep."
    return HubError(400, "malformed", detail, "Send what is deeper as a string.")


def what_it_takes(is_required: Mapping[str, bool]) -> str:
    required = quoted(name for name in is_required if is_required[name])
    optional = quoted(name for name in is_required if not is_required[name])
    parts = [f"needs {required}"] * bool(required) + [f"may have {optional}"] * bool(optional)
    return f"This request {', and '.join(parts) or 'has no fields'}."


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
