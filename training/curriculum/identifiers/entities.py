"""The records in a state, and the ids in a call or in a text."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]

# An ORS class often keeps its maps one level down, in `self.db` or `self.state`.
DEEPEST = 2
NAME_FIELDS = ("name", "full_name", "display_name", "title")
_ID_FIELD = re.compile(r"(?:id|.*_(?:id|uuid|code))\Z", re.IGNORECASE)
_ID_ARGUMENT = re.compile(r"(?:id|.*_(?:id|uuid|code))s?\Z", re.IGNORECASE)
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


class Key(NamedTuple):
    collection: str
    id: str


Entities = dict[Key, Json]


def find(state: Json, path: tuple[str, ...] = ()) -> Entities:
    """Each record that a map holds under the value of one of its own id fields."""
    found: Entities = {}
    for name, held in state.items():
        if isinstance(held, dict):
            here = (*path, name)
            own = {Key(".".join(here), id): each for id, each in held.items() if _has_id(each, id)}
            found |= own or (find(held, here) if len(here) < DEEPEST else {})
    return found


def name_of(record: Json) -> str:
    """In the form that is compared. Empty where it has none."""
    names = (record.get(field) for field in NAME_FIELDS)
    return next((folded(name) for name in names if isinstance(name, str) and name.strip()), "")


def folded(name: str) -> str:
    return "".join(name.casefold().split())


def squashed(id: str) -> str:
    return "".join(filter(str.isalnum, id.casefold()))


def passed(arguments: Json) -> set[str]:
    """The ids among a call's arguments, at any depth."""
    return {str(value) for name, value in leaves(arguments) if _is_id_argument(name, value)}


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value


def with_ids(value: Any, others: Mapping[str, str], name: str = "") -> Any:
    """Arguments, with some of their ids replaced."""
    if isinstance(value, dict):
        return {key: with_ids(inner, others, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_ids(item, others, name) for item in value]
    if not _is_id_argument(name, value) or (other := others.get(str(value))) is None:
        return value
    return int(other) if isinstance(value, int) and other.isdecimal() else other


def stands_in(id: str, text: str) -> bool:
    """As a whole token, in any case. The text may be JSON, or in a script that has no spaces."""
    spellings = "|".join(map(re.escape, {id, json.dumps(id)[1:-1]}))
    token = re.compile(rf"(?<![a-z0-9_-])(?:{spellings})(?![a-z0-9_-])", re.IGNORECASE)
    return bool(token.search(text) or token.search(_ESCAPED_SPACE.sub(" ", text)))


def _has_id(record: object, id: str) -> bool:
    fields = record.items() if isinstance(record, dict) else ()
    return any(
        _ID_FIELD.match(name) and _is_id(value) and str(value) == id for name, value in fields
    )


def _is_id_argument(name: str, value: object) -> bool:
    return bool(_ID_ARGUMENT.match(name)) and _is_id(value)


def _is_id(value: object) -> bool:
    return type(value) in (str, int) and value != ""
