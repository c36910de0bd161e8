"""A tool's JSON Schema as fields to fill in, for the playground and for `rollyard play`.

An author wrote the schema, so any part may have the wrong type or refer to itself. What has no
plain form becomes a field that takes JSON.
"""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

Schema = dict[str, Any]
Kind = Literal["string", "integer", "number", "choice", "array", "object", "json"]

DEEPEST = 5
MOST_FIELDS = 100
MOST_CHOICES = 200
MOST_HOPS = 10

_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "minItems": "length at least {}",
    "maxItems": "length at most {}",
    "format": "format {}",
    "pattern": "matches {}",
    "default": "default {}",
}


@dataclass
class Field:
    name: str
    kind: Kind
    required: bool = True
    nullable: bool = False
    # Leaving it out would not give null, so there has to be a way to say null.
    offers_null: bool = False
    description: str = ""
    limits: str = ""
    # Each as JSON.
    choices: list[str] = field(default_factory=list)
    # An object's properties, or the one field that an array repeats.
    parts: list["Field"] = field(default_factory=list)

    @property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.parts)


def fields(schema: Any) -> list[Field] | None:
    """The fields of a tool's input, or None where it has to be written as JSON."""
    if not schema:
        return []
    try:
        root = _Reader(schema).read("", schema, required=True, within=())
    except _TooLarge:
        return None
    if root.kind == "object":
        return root.parts
    takes_nothing = as_dict(schema).get("properties") == {} and not schema.get(
        "additionalProperties"
    )
    return [] if takes_nothing else None


def limits(schema: Schema) -> str:
    """A field's bounds and its default, in words."""
    return ", ".join(
        text.format(dumps(schema[key])[:100])
        for key, text in _LIMITS.items()
        if schema.get(key) not in (None, [], {})
    )


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


class _TooLarge(Exception):
    pass


class _Reader:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._count = 0

    def read(self, name: str, node: Any, *, required: bool, within: tuple[int, ...]) -> Field:
        self._count += 1
        if self._count > MOST_FIELDS:
            raise _TooLarge
        schema, nullable = self._flatten(node)
        made = Field(name, "json", required, nullable)
        made.offers_null = nullable and (required or schema.get("default", ...) is not None)
        made.description = str(schema.get("description") or "").strip()
        made.limits = limits(schema)
        self._shape(made, schema, within)
        return made

    def _shape(self, made: Field, schema: Schema, within: tuple[int, ...]) -> None:
        kind, choices = schema.get("type"), _choices(schema)
        inner = as_dict(schema.get("items" if kind == "array" else "properties"))
        may_nest = bool(inner) and id(inner) not in within and len(within) < DEEPEST
        within = (*within, id(inner))
        if 0 < len(choices) <= MOST_CHOICES:
            made.kind, made.choices = "choice", [dumps(choice) for choice in choices]
            made.choices += ["null"] * (made.nullable and None not in choices)
            made.offers_null = False
        elif kind in ("string", "integer", "number"):
            made.kind = kind
        elif kind == "array" and may_nest and "prefixItems" not in schema:
            made.kind, made.parts = "array", [self.read("", inner, required=True, within=within)]
        elif kind in ("object", None) and may_nest:
            needed = as_list(schema.get("required"))
            made.kind = "object"
            made.parts = [
                self.read(name, part, required=name in needed, within=within)
                for name, part in inner.items()
            ]

    def _flatten(self, node: Any) -> tuple[Schema, bool]:
        """Follow references and unwrap unions of one, and say whether null was among them."""
        schema, nullable = dict(as_dict(node)), False
        for _ in range(MOST_HOPS):
            union = next((key for key in ("anyOf", "oneOf", "allOf") if key in schema), None)
            if "$ref" in schema:
                schema = self._target(schema.pop("$ref")) | schema
            elif union:
                options = [as_dict(option) for option in as_list(schema.pop(union))]
                others = [option for option in options if option.get("type") != "null"]
                nullable |= len(others) < len(options)
                schema = _only(others) | schema
            else:
                break
        if kinds := as_list(schema.get("type")):
            others = [kind for kind in kinds if kind != "null"]
            nullable |= len(others) < len(kinds)
            schema["type"] = others[0] if len(others) == 1 else "any"
        return schema, nullable or schema.get("nullable") is True

    def _target(self, reference: Any) -> Schema:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return {}
        target = as_dict(self._root)
        for key in reference.split("/")[1:]:
            target = as_dict(target.get(key.replace("~1", "/").replace("~0", "~")))
        return target


def _only(options: list[Schema]) -> Schema:
    if len(options) == 1:
        return options[0]
    if all(map(_choices, options)):
        return {"enum": [choice for option in options for choice in _choices(option)]}
    return {}


def _choices(schema: Schema) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    return as_list(schema.get("enum")) or [True, False] * (schema.get("type") == "boolean")


def as_dict(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
