"""Arguments that a tool's schema allows."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

from audits.lab import actions
from audits.lab.values import Seen
from environments.variants import Tool, Tools
from episodes.shapes import Action, Json

DEEPEST = 4
NONSENSE = "zqxv"
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
_FORMATS = {"date": "2025-01-31", "date-time": "2025-01-31T09:00:00", "email": "ann@example.com"}
_SAYING = {"properties": {actions.TEXT: {"type": "string"}}, "required": [actions.TEXT]}


def offered(tools: Tools) -> list[Tool]:
    """A terminal tool that is not listed takes a turn of text."""
    return [*tools.tools, *([Tool(actions.TEXT, "", _SAYING)] if tools.hidden_tool else [])]


def action_for(tool: Tool, arguments: Json) -> Action:
    if tool.name == actions.TEXT:
        return actions.say(str(arguments.get(actions.TEXT, "")))
    return actions.call(tool.name, arguments)


def parameters(tool: Tool) -> dict[str, Json]:
    """The schema of each, with its references followed."""
    root = tool.input_schema or {}
    return _properties(_resolved(root, root, 0))


def required(tool: Tool) -> list[str]:
    root = tool.input_schema or {}
    names = _resolved(root, root, 0).get("required")
    return [name for name in parameters(tool) if isinstance(names, list) and name in names]


def kind(schema: Json) -> str:
    named = schema.get("type", "string")
    named = (
        next((each for each in named if each != "null"), "") if isinstance(named, list) else named
    )
    return named if isinstance(named, str) and named in _BLANKS else "string"


def options(schema: Json) -> list[Any]:
    """All that it allows, where those are few."""
    if isinstance(listed := schema.get("enum"), list):
        return listed
    if "const" in schema:
        return [schema["const"]]
    low, high = _bounds(schema)
    if kind(schema) == "integer" and high - low <= 12:
        return list(range(math.ceil(low), math.floor(high) + 1))
    return [True, False] if kind(schema) == "boolean" else []


def is_wide_range(schema: Json) -> bool:
    """Whether it bounds its numbers, and allows too many for `options` to list."""
    low, high = _bounds(schema)
    return math.isfinite(high - low) and not options(schema)


def blank(tool: Tool) -> Action:
    """The call that says least."""
    schemas = parameters(tool)
    return action_for(tool, {name: _least(schemas[name], "") for name in required(tool)})


def nonsense(tool: Tool) -> Action:
    """A valid call about nothing that exists."""
    schemas = parameters(tool)
    return action_for(tool, {name: _least(schemas[name], NONSENSE) for name in required(tool)})


def likely(tool: Tool, seen: Seen) -> Iterator[Action]:
    """Valid calls, the likeliest to be accepted first."""
    schemas, needed = parameters(tool), required(tool)
    values = {
        name: candidates(name, each, seen, tool.description) for name, each in schemas.items()
    }
    if optional := [name for name in schemas if name not in needed]:
        best = {name: values[name][0] for name in needed}
        yield action_for(tool, best)
        for rank, name in itertools.product(range(2), optional):
            yield action_for(tool, best | {name: values[name][min(rank, len(values[name]) - 1)]})
    for ranks in _by_total_rank([len(values[name]) for name in needed]):
        yield action_for(tool, {n: values[n][rank] for n, rank in zip(needed, ranks, strict=True)})


def candidates(name: str, schema: Json, seen: Seen, about: str = "") -> list[Any]:
    """Never empty."""
    found = [*seen.trusted(name), *(options(schema) or _from_seen(name, schema, seen, about))]
    found = [each for each in found if is_of(kind(schema), each) or each in options(schema)]
    return list({actions.key(each): each for each in [*found, _least(schema, NONSENSE)]}.values())


def _from_seen(name: str, schema: Json, seen: Seen, about: str) -> list[Any]:
    examples = schema.get("examples")
    given = [*(examples if isinstance(examples, list) else ()), schema.get("default")]
    given = [each for each in (*given, _FORMATS.get(str(schema.get("format")))) if each is not None]
    texts = seen.fitting(name, str(schema.get("description") or about))
    match kind(schema):
        case "integer" | "number":
            low, high = _bounds(schema)
            numbers = [*_numbers(texts), 1, 2, 0]
            return [
                each for each in (*numbers[:2], *given, 1, *numbers) if _is_between(each, low, high)
            ]
        case "array":
            items = candidates(name.removesuffix("s"), _inner(schema, "items"), seen)
            return [*([item] for item in items[:4]), items[:3], *given]
        case "object":
            inner = {n: candidates(n, each, seen) for n, each in _properties(schema).items()}
            return [{n: each[min(r, len(each) - 1)] for n, each in inner.items()} for r in range(3)]
    return [*texts[:2], *given, *texts[2:]]


def _least(schema: Json, text: str) -> Any:
    if "enum" in schema or "const" in schema:
        return next(iter(options(schema)), text)
    match kind(schema):
        case "string":
            return text.ljust(min(_whole(schema, "minLength"), 1000), "x")
        case "integer" | "number":
            low, high = _bounds(schema)
            return math.floor(min(max(9731 if text else 0, low), high))
        case "array":
            return [_least(_inner(schema, "items"), text)] * min(_whole(schema, "minItems"), 100)
        case "object":
            return {name: _least(each, text) for name, each in _properties(schema).items()}
    return False


def _resolved(schema: object, root: Json, depth: int) -> Json:
    """Of several alternatives, the first that is not null."""
    if not isinstance(schema, dict) or depth > DEEPEST:
        return {}
    rest = {
        key: value
        for key, value in schema.items()
        if key not in ("$ref", "anyOf", "oneOf", "allOf")
    }
    if isinstance(reference := schema.get("$ref"), str):
        target: object = root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, dict) else None
        return _resolved(target, root, depth + 1) | rest
    if isinstance(some := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
        chosen: object = next((each for each in some if each != {"type": "null"}), {})
        return _resolved(chosen, root, depth + 1) | rest
    inner = {name: _resolved(each, root, depth + 1) for name, each in _properties(rest).items()}
    items = {"items": _resolved(rest["items"], root, depth + 1)} if "items" in rest else {}
    return rest | items | ({"properties": inner} if inner else {})


def _properties(schema: Json) -> dict[str, Json]:
    return _inner(schema, "properties")


def _inner(schema: Json, key: str) -> Json:
    return inner if isinstance(inner := schema.get(key), dict) else {}


def _whole(schema: Json, key: str) -> int:
    return number if isinstance(number := schema.get(key), int) else 0


def _bounds(schema: Json) -> tuple[float, float]:
    def bound(key: str, inward: int, otherwise: float) -> float:
        if isinstance(value := schema.get(f"exclusive{key.title()}"), int | float):
            return value + inward
        return value if isinstance(value := schema.get(key), int | float) else otherwise

    return bound("minimum", 1, -math.inf), bound("maximum", -1, math.inf)


def _is_between(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and low <= value <= high


def is_of(named: str, value: object) -> bool:
    wanted = (int, float) if named == "number" else type(_BLANKS[named])
    return isinstance(value, wanted)


def _numbers(texts: list[str]) -> Iterator[float]:
    for text in texts:
        with contextlib.suppress(ValueError):
            if abs(number := float(text)) < 2**53:
                yield int(number) if number.is_integer() else number


def _by_total_rank(sizes: list[int]) -> Iterator[tuple[int, ...]]:
    for total in range(sum(sizes) - len(sizes) + 1):
        yield from _summing_to(total, sizes)


def _summing_to(total: int, sizes: list[int]) -> Iterator[tuple[int, ...]]:
    if not sizes:
        yield from [()] * (total == 0)
        return
    least = max(0, total - sum(size - 1 for size in sizes[1:]))
    for rank in range(least, min(total, sizes[0] - 1) + 1):
        yield from ((rank, *rest) for rest in _summing_to(total - rank, sizes[1:]))
