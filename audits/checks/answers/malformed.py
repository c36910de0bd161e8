"""Values that a schema allows, and that careless code does not expect."""

from typing import Any, Literal, NamedTuple

from audits.checks.answers import pieces
from audits.lab import arguments
from episodes.shapes import Json

# A model sends the plain ones every day. The slow ones are built to take for ever.
Rarity = Literal["plain", "odd", "slow"]


class Input(NamedTuple):
    words: str
    value: Any
    rarity: Rarity = "odd"


TEXTS = [
    Input("a word", arguments.NONSENSE, "plain"),
    Input("empty text", "", "plain"),
    Input("a sentence", "I think it's 3 or 4, but I am not sure.", "plain"),
    Input("a bare number", "0", "plain"),
    Input("a negative fraction", "-7.5", "plain"),
    Input("white space", " \n"),
    Input("JSON of another shape", "[1, [2], null]"),
    Input("JSON of another shape", '{"a": 1}'),
    Input("unbalanced brackets and quotes", "([{'\"\\%*"),
    Input("a division by zero", "1/0"),
    Input("`nan`", "nan"),
    Input("a number too large for a float", "1e999"),
    Input("characters outside ASCII", "²½ é 数 🙂"),
    Input("a number of 5,000 digits", "9" * 5_000),
    Input("deeply nested brackets", "[" * 3_000 + "]" * 3_000),
    Input("deeply nested brackets", "(" * 3_000 + "1" + ")" * 3_000),
    Input("100,000 characters", "lorem 12, " * 10_000),
    Input("a long run of one letter", "a" * 64 + "!", "slow"),
    Input("a long run of one digit", "1" * 64 + "!", "slow"),
    Input("a tower of powers", "9**9**9**9", "slow"),
    Input("a huge exponent", "1e999999999", "slow"),
]
_INTEGERS = [
    Input("zero", 0, "plain"),
    Input("a negative number", -1, "plain"),
    Input("a number out of range", 9731, "plain"),
    Input("a huge number", 10**15, "slow"),
]
_FLOATS = [
    Input("a fraction", 0.5, "plain"),
    Input("a huge number", 1e308),
    Input("`nan`", "nan"),
    Input("`inf`", "inf"),
]


def inputs(schema: Json, like: Any) -> list[Input]:
    """`like` is a value that the tool takes, whose shape some of them keep."""
    if "enum" in schema or isinstance(like, bool):
        return [Input("one of its options", o, "plain") for o in arguments.options(schema)[:8]]
    match like:
        case str():
            return [*_reshaped(like), *TEXTS]
        case int() | float():
            return _INTEGERS + (_FLOATS if arguments.kind(schema) == "number" else [])
        case list():
            return _lists(schema, like)
        case dict():
            return _objects(like)
    return []


def _reshaped(text: str) -> list[Input]:
    if text == arguments.NONSENSE or len(text) > 5_000:
        return []
    found = [Input("an answer cut short", text[: len(text) // 2], "plain")]
    if pieces.NUMBER.search(text):
        found += [Input("numbers of 400 digits", pieces.with_numbers(text[:500], "9" * 400))]
        found += [Input("numbers out of range", pieces.with_numbers(text, 9731), "plain")]
    items, join, _ = pieces.of(text)
    if len(items) > 1:
        found += [Input("too few parts", join(items[:-1]), "plain")]
        found += [Input("too many parts", join(items * 2), "plain")]
    return found


def _lists(schema: Json, like: list[Any]) -> list[Input]:
    inner = schema["items"] if isinstance(schema.get("items"), dict) else {}
    blank = {"integer": 1, "number": 1, "array": [], "object": {}, "boolean": True}
    items = like or [blank.get(arguments.kind(inner), arguments.NONSENSE)]
    within = [each for each in inputs(inner, items[0]) if each.rarity == "plain"]
    return [
        Input("an empty list", [], "plain"),
        Input("too few items", items[:-1], "plain"),
        Input("too many items", items * 2, "plain"),
        *(Input(f"{w} among its items", [v, *items[1:]], "plain") for w, v, _ in within),
        Input("items of other types", [None, [], "a", 1]),
        Input("5,000 items", items[:1] * 5_000),
    ]


def _objects(like: Json) -> list[Input]:
    return [
        Input("an empty object", {}, "plain"),
        Input("a key too few", dict(list(like.items())[1:]), "plain"),
        Input("an unknown key", like | {arguments.NONSENSE: next(iter(like.values()), 1)}, "plain"),
        Input("wrong values", pieces.wrong(like), "plain"),
        Input("values of other types", dict.fromkeys(like)),
    ]
