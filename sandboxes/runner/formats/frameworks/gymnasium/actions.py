"""An action space as a JSON schema, and JSON as one of its actions."""

import importlib
import math
from collections.abc import Sequence
from typing import Any

from ....wire import Json
from ..base import Unfit


class BadAction(ValueError):
    pass


def kind_of(space: Any) -> str:
    """The name of the library's class that it is, or is derived from."""
    lineage = type(space).__mro__
    return next(kind.__name__ for kind in lineage if kind.__module__.startswith("gymnasium."))


def schema(space: Any, names: Sequence[str] = ()) -> Json:
    match kind_of(space):
        case "Discrete" if names:
            return {"type": "string", "enum": list(names)}
        case "Discrete":
            return _numbers("integer", int(space.start), int(space.start + space.n - 1))
        case "Box":
            kind = "number" if space.dtype.kind == "f" else "integer"
            return _numbers(kind, _bounds(space.low), _bounds(space.high))
        case "MultiDiscrete":
            last = space.start + space.nvec - 1
            return _numbers("integer", space.start.tolist(), last.tolist())
        case "MultiBinary":
            zeros = importlib.import_module("numpy").zeros(space.shape, int)
            return _numbers("integer", zeros.tolist(), (zeros + 1).tolist())
        case "Text":
            allowed = "".join(f"\\{c}" if c in "\\]^-[" else c for c in space.characters)
            lengths = {"minLength": space.min_length, "maxLength": space.max_length}
            return {"type": "string", "pattern": f"^[{allowed}]*$", **lengths}
        case "Tuple":
            return _array([schema(part) for part in space.spaces])
        case "Dict":
            return record({key: schema(part) for key, part in space.spaces.items()})
        case "Sequence" if not space.stack:
            return {"type": "array", "items": schema(space.feature_space)}
        case "OneOf":
            options = enumerate(map(schema, space.spaces))
            return {"anyOf": [_array([_numbers("integer", n, n), each]) for n, each in options]}
    raise Unfit(f"Its action space holds a {type(space).__name__}, which no tool can stand for.")


def record(properties: Json) -> Json:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def parse(space: Any, value: Any, names: Sequence[str] = ()) -> Any:
    """Raises `BadAction`."""
    if names:
        known = [name.lower() for name in names]
        if not isinstance(value, str) or value.strip().lower() not in known:
            raise BadAction(f"`action` must be one of {', '.join(names)}.")
        return int(space.start) + known.index(value.strip().lower())
    try:
        if space.contains(action := _convert(space, value)):
            return action
    except (ValueError, OverflowError, FloatingPointError):
        pass
    raise BadAction(f"`action` does not fit the tool's schema. It must be in {space}.")


def _convert(space: Any, value: Any) -> Any:
    match kind_of(space), value:
        case "Discrete", _:
            return _whole(value)
        case "Box" | "MultiDiscrete" | "MultiBinary", _:
            return _ndarray(space, value)
        case "Text", str():
            return value
        case "Tuple", list():
            return tuple(_convert(*pair) for pair in zip(space.spaces, value, strict=True))
        case "Dict", dict() if value.keys() == space.spaces.keys():
            return {key: _convert(part, value[key]) for key, part in space.spaces.items()}
        case "Sequence", list():
            return tuple(_convert(space.feature_space, item) for item in value)
        case "OneOf", [int(number), inner] if 0 <= number < len(space.spaces):
            return number, _convert(space.spaces[number], inner)
    raise ValueError


def _ndarray(space: Any, value: Any) -> Any:
    """NumPy alone would take text for a number, and cut 1.5 down to 1."""

    def checked(item: Any) -> Any:
        if isinstance(item, list):
            return [checked(inner) for inner in item]
        if space.dtype.kind == "f" and type(item) in (int, float):
            return item
        if space.dtype.kind == "b" and item not in (0, 1):
            raise ValueError
        return _whole(item)

    numpy = importlib.import_module("numpy")
    with numpy.errstate(over="raise"):
        return numpy.array(checked(value), space.dtype)


def _whole(value: Any) -> int:
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise ValueError


def _bounds(array: Any) -> Any:
    """By way of text, so that a float32's 0.4 is not 0.4000000059604645."""
    return (array.astype(str).astype(float) if array.dtype.kind == "f" else array * 1).tolist()


def _numbers(kind: str, low: Any, high: Any) -> Json:
    if isinstance(low, list):
        return _array([_numbers(kind, *pair) for pair in zip(low, high, strict=True)])
    bounds = {"minimum": low, "maximum": high}
    return {"type": kind} | {key: bound for key, bound in bounds.items() if math.isfinite(bound)}


def _array(items: list[Json]) -> Json:
    """Several providers refuse an array without `items`, so it is there beside `prefixItems`."""
    sized = {"type": "array", "minItems": len(items), "maxItems": len(items)}
    if all(item == items[0] for item in items):
        return sized | {"items": items[0] if items else {}}
    return sized | {"prefixItems": items, "items": {}}
