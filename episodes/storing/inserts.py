"""Many rows in one statement, so that the journal wins the interpreter's lock only once.

A fenced row begins with its episode's id and epoch, and the id is looked up by both. Once the
epoch has been raised that gives null, which no table takes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from django.db import connection
from django.db.models import Model

from episodes.models import Episode

MOST_ROWS = 100

Values = Sequence[Any]
Statement = tuple[str, list[Any]]

_FENCE = f"SELECT id FROM {Episode._meta.db_table} WHERE id = {{}} AND epoch = {{}}"


class Insert:
    def __init__(
        self, model: type[Model], key: str, columns: str, *, fenced: bool = True, update: str = ""
    ) -> None:
        self.is_repeatable = bool(update)
        self._columns = columns.split()
        names = ", ".join(f'"{name}"' for name in self._columns)
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in update.split())
        self._start = f"INSERT INTO {model._meta.db_table} ({key}, {names}) "
        self._end = f" ON CONFLICT ({key}) DO UPDATE SET {changes}" if update else ""
        self._find = f"SELECT 1 FROM {model._meta.db_table} WHERE {key} = %s AND created_at = %s"
        id = f"({_FENCE.format('%s', '%s')})" if fenced else "%s"
        self._row = f"({id}{', %s' * len(self._columns)})"
        is_postgresql = connection.vendor == "postgresql"
        self._select = _from_json(model, self._columns, fenced) if is_postgresql else ""

    def statements(self, rows: Sequence[Values]) -> Iterator[Statement]:
        for start in range(0, len(rows), MOST_ROWS):
            some = rows[start : start + MOST_ROWS]
            if self._select:
                yield self._start + self._select + self._end, [_as_json(some)]
            else:
                sql = f"{self._start}VALUES {', '.join([self._row] * len(some))}{self._end}"
                yield sql, [value for row in some for value in row]

    def search(self, row: Values) -> Statement:
        """A query that finds this very row, by the microsecond at which it was made."""
        return self._find, [row[0], row[self._columns.index("created_at") - len(self._columns)]]


def _from_json(model: type[Model], columns: list[str], fenced: bool) -> str:
    """One parameter and one plan for a batch. One for each value is slow on both sides."""
    id = "(r->>0)::uuid"
    if fenced:  # The lock makes a take-over wait for this write, so that it reads every step.
        id = f"({_FENCE.format(id, '(r->>1)::integer')} FOR SHARE)"
    types = {field.column: field.db_type(connection) or "" for field in model._meta.fields}
    values = (
        # A cast to varchar would cut a long value short, where the column refuses it.
        f"r->>{place}" if types[name].startswith("varchar") else f"(r->>{place})::{types[name]}"
        for place, name in enumerate(columns, 2 if fenced else 1)
    )
    return f"SELECT {id}, {', '.join(values)} FROM jsonb_array_elements(%s::jsonb) AS r"


def _as_json(rows: Sequence[Values]) -> str:
    encoded = msgspec.json.encode(rows)
    if b"\\u0000" in encoded:  # Perhaps a NUL, which PostgreSQL's text cannot hold.
        encoded = msgspec.json.encode([list(map(_without_nul, row)) for row in rows])
    return encoded.decode()


def _without_nul(value: object) -> object:
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) else value
