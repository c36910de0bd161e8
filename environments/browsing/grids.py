"""Tasks laid out as the rows and columns of a table."""

from typing import Any, NamedTuple

import msgspec

from environments.answers import HANDLE, Json
from environments.browsing.listings import ShownTask

MOST_COLUMNS = 8
FOLD_AFTER = 160
LONGEST_CELL = 4000
OTHERS = "other fields"


class Cell(NamedTuple):
    text: str
    is_json: bool
    left_out: int

    @property
    def is_long(self) -> bool:
        return len(self.text) > FOLD_AFTER or self.text.count("\n") > 1

    @property
    def start(self) -> str:
        return " ".join(self.text[:FOLD_AFTER].split())


class Row(NamedTuple):
    position: int
    # None where the task lacks the field.
    cells: list[Cell | None]


class Grid(NamedTuple):
    columns: list[str]
    rows: list[Row]


def lay_out(tasks: list[ShownTask]) -> Grid:
    fields = list(dict.fromkeys(key for shown in tasks for key in shown.task if key != HANDLE))
    columns, is_wide = fields[:MOST_COLUMNS], len(fields) > MOST_COLUMNS
    rows = [Row(shown.position, _cells(shown.task, columns, is_wide)) for shown in tasks]
    return Grid(columns + [OTHERS] * is_wide, rows)


def _cells(task: Json, columns: list[str], is_wide: bool) -> list[Cell | None]:
    cells = [_cell(task[column]) if column in task else None for column in columns]
    others = {key: value for key, value in task.items() if key not in (*columns, HANDLE)}
    return cells + [_cell(others) if others else None] * is_wide


def _cell(value: Any) -> Cell:
    value = _conversation(value) or value
    is_json = not isinstance(value, str)
    text = msgspec.json.format(msgspec.json.encode(value), indent=0).decode() if is_json else value
    return Cell(text[:LONGEST_CELL], is_json, max(0, len(text) - LONGEST_CELL))


def _conversation(value: Any) -> str | None:
    """Chat messages as lines, where they hold nothing but text."""
    lines = []
    for message in value if isinstance(value, list) else ():
        match message:
            case {"role": str(role), "content": str(content), **others} if not others:
                lines.append(f"{role}: {content}")
            case _:
                return None
    return "\n".join(lines)
