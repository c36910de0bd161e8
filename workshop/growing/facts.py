"""A table of facts, in any format that a task table may have. Offload reading it."""

import contextlib
import resource
import unicodedata
from pathlib import Path
from typing import NamedTuple

from environments.manifest import Tasks
from environments.tables import readers
from environments.tables.sources import BadTable, Row, Source

MOST_FACTS, LONGEST_CELL = 50_000, 300
MEMORY_MB = 2048
_ADVICE = "A table of facts has the columns subject, relation and object."


class Fact(NamedTuple):
    subject: str
    relation: str
    object: str


def read(path: Path) -> list[Fact]:
    """Each once, in the file's order. Raises `BadTable`."""
    # The readers know a header by the two columns that it has to have.
    source, facts = Source(path, Tasks(prompt="subject", answer="object")), dict[Fact, None]()
    for row in readers.rows(source):
        facts[_fact(row)] = None
        if len(facts) > MOST_FACTS:
            raise BadTable(f"It has more than {MOST_FACTS:,} facts.")
    if not facts:
        raise BadTable(f"It has no rows. {_ADVICE}")
    return list(facts)


def read_in_child(path: Path) -> list[Fact] | str:
    """The facts, or what is wrong."""
    with contextlib.suppress(ValueError):  # A lower one is in force, or macOS has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))
    try:
        return read(path)
    except BadTable as error:
        return str(error)
    except MemoryError:
        return f"Reading it takes more than {MEMORY_MB} MB."


def _fact(row: Row) -> Fact:
    cells = row.cells
    if "relation" not in cells and "predicate" in cells:
        cells = cells | {"relation": cells["predicate"]}
    if missing := [name for name in Fact._fields if name not in cells]:
        found = ", ".join(name[:40] for name in list(cells)[:8])
        raise BadTable(f"{row.place} has no column {missing[0]!r}, only {found}. {_ADVICE}")
    return Fact(*(_text(row, name, cells[name]) for name in Fact._fields))


def _text(row: Row, name: str, cell: object) -> str:
    if not isinstance(cell, str):
        raise BadTable(f"{row.place}: its {name} is not text. Give each fact a row of its own.")
    if not (text := " ".join(unicodedata.normalize("NFC", cell.replace("\0", "")).split())):
        raise BadTable(f"{row.place}: its {name} is empty.")
    if len(text) > LONGEST_CELL:
        raise BadTable(f"{row.place}: its {name} is longer than {LONGEST_CELL} characters.")
    return text
