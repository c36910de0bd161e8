"""From the typed and nested values of JSON and Parquet to a row's cells."""

import datetime
from typing import Any

from environments.tables.sources import BadTable
from environments.tables.vocabulary import CHOICES, among, column_name


def cells(record: dict[str, Any], place: str) -> dict[str, Any]:
    """An object's fields become columns with dotted names, so each can be chosen or hidden."""
    flat: dict[str, Any] = {}
    try:
        _flatten(record, "", flat)
    except UnicodeError:
        raise BadTable(f"{place} holds bytes or half a character, which is not text.") from None
    except RecursionError:
        raise BadTable(f"{place} is nested too deeply.") from None
    except KeyError as twice:
        raise BadTable(f"{place} has two fields named {twice}.") from None
    return flat


def _flatten(record: dict[str, Any], prefix: str, flat: dict[str, Any]) -> None:
    for key, value in record.items():
        name = prefix + column_name(_text(key))
        if isinstance(value, dict) and not among([name], CHOICES):
            _flatten(value, f"{name}.", flat)
        elif name in flat:
            raise KeyError(name)
        else:
            flat[name] = _text(value)


def _text(value: Any) -> Any:
    match value:
        case str():
            return value if value.isascii() else value.encode().decode()
        case None:
            return ""
        case bool():
            return str(value).lower()
        case list() | tuple():
            return [_text(item) for item in value]
        case dict():
            return {_text(key): _text(inner) for key, inner in value.items()}
        case bytes():
            return value.decode()
        case datetime.datetime(hour=0, minute=0, second=0, microsecond=0, tzinfo=None):
            return value.date().isoformat()
    return str(value)
