"""A tool's JSON Schema as rows of a table, and as an example input.

An author wrote the schema, so any part may have the wrong type or refer to itself.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from rollyard._schemas import Schema, as_dict, as_list, dumps, limits

DEEPEST = 3
MOST_ROWS = 100
WIDEST = 12

_EXAMPLES: Schema = {"string": "example", "boolean": False, "null": None}


class Parameter(NamedTuple):
    name: str
    type: str
    required: bool
    description: str
    notes: str


def table(schema: Schema | None) -> list[Parameter]:
    return list(itertools.islice(_rows(schema or {}, schema or {}, "", 0), MOST_ROWS))


def example(schema: Schema | None) -> Schema:
    """The required parameters, each with a value of the right type."""
    value = _example(schema or {}, schema or {}, 0)
    return value if isinstance(value, dict) else {}


def _rows(node: Any, root: Schema, prefix: str, depth: int) -> Iterator[Parameter]:
    parent = _options(node, root)[0]
    for name, inner in as_dict(parent.get("properties")).items():
        field = _options(inner, root)[0] | _resolve(inner, root)
        required = name in as_list(parent.get("required"))
        description = str(field.get("description", ""))
        yield Parameter(prefix + name, _type(inner, root), required, description, limits(field))
        if depth < DEEPEST:
            path = f"{prefix}{name}[]." if "items" in field else f"{prefix}{name}."
            yield from _rows(field.get("items", field), root, path, depth + 1)


def _type(node: Any, root: Schema, depth: int = 0) -> str:
    names: list[str] = []
    for option in _options(node, root):
        if choices := _choices(option):
            names += map(dumps, choices)
        elif "items" in option and depth < 2:
            names.append(f"array of {_type(option['items'], root, depth + 1)}")
        else:
            names += map(str, _kinds(option))
    return " | ".join(names)


def _example(node: Any, root: Schema, depth: int) -> Any:
    field = _options(node, root)[0]
    if given := as_list(field.get("examples")) or _choices(field):
        return given[0]
    kind = str(_kinds(field)[0])
    if kind in ("integer", "number"):
        above = field.get("exclusiveMinimum")
        return above + 1 if isinstance(above, int | float) else field.get("minimum", 0)
    if kind == "array":
        return [_example(field.get("items"), root, depth + 1)] if depth < DEEPEST else []
    if kind == "object" or "properties" in field:
        fields = as_dict(field.get("properties")) if depth < DEEPEST else {}
        wanted = [name for name in fields if name in as_list(field.get("required"))][:WIDEST]
        return {name: _example(fields[name], root, depth + 1) for name in wanted}
    return _EXAMPLES.get(kind, "example")


def _options(node: Any, root: Schema) -> list[Schema]:
    field = _resolve(node, root)
    union = as_list(field.get("anyOf") or field.get("oneOf") or field.get("allOf"))
    return [_resolve(option, root) for option in union[:WIDEST]] or [field]


def _resolve(node: Any, root: Schema) -> Schema:
    field = as_dict(node)
    if not isinstance(reference := field.get("$ref"), str):
        return field
    target = root
    for key in reference.split("/")[1:]:
        target = as_dict(target.get(key))
    return target | field


def _kinds(field: Schema) -> list[Any]:
    return as_list(field.get("type")) or [field.get("type") or "any"]


def _choices(field: Schema) -> list[Any]:
    return [field["const"]] if "const" in field else as_list(field.get("enum"))
