"""From rows of cells, as a CSV file or a sheet has them, to rows with named columns."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from environments.manifest import Tasks
from environments.tables.sources import MOST_COLUMNS, BadTable, Row, Source
from environments.tables.vocabulary import ANSWERS, PROMPTS, among, column_name

HEAD_ROWS = 50
UNNAMED = "column "


class Line(NamedTuple):
    number: int  # As a spreadsheet counts.
    place: str
    cells: list[str]


def rows(source: Source, lines: Iterable[Line], split: str = "") -> Iterator[Row]:
    filled = (line for line in lines if "".join(line.cells).strip())
    header, body = _header(source, filled)
    names = _names(header)
    unnamed = [name for name in names if name.startswith(UNNAMED)]
    for _, place, cells in body:
        if cells == header.cells:  # As where files were joined.
            source.notes.add(f"{place} repeats the header, and was left out.")
            continue
        if len(cells) != len(names):
            if cells == ["```"]:  # The end of a table that was pasted from a chat.
                continue
            cells = _fitted(source, place, cells, len(names))
        named = dict(zip(names, cells, strict=True))
        for name in unnamed:
            if not named[name]:
                del named[name]
        yield Row(place, named, split)


def recognised(cells: list[str], tasks: Tasks) -> int:
    """Of the prompt and the answer, how many this row would name if it were the header."""
    names = [column_name(cell) for cell in cells[:MOST_COLUMNS] if len(cell) < 200]
    prompt = tasks.prompt in names if tasks.prompt else among(names, PROMPTS)
    answer = tasks.answer in names if tasks.answer else among(names, ANSWERS)
    return bool(prompt) + bool(answer)


def likeliest_header(head: list[Line], tasks: Tasks) -> Line:
    """The first row that names the columns, else the first that is as full as the rows below."""
    usual = Counter(map(_filled, head)).most_common(1)[0][0]
    first_full = next(line for line in head if _filled(line) >= usual)
    for line in head:
        count = recognised(line.cells, tasks)
        if count == 2 or (count and line is first_full):
            return line
    return first_full


def _header(source: Source, lines: Iterator[Line]) -> tuple[Line, Iterator[Line]]:
    wanted = source.tasks.header_row
    if wanted:
        lines = itertools.dropwhile(lambda line: line.number < wanted, lines)
    head = list(itertools.islice(lines, HEAD_ROWS))
    if wanted and (not head or head[0].number != wanted):
        raise BadTable(f"Row {wanted:,} is empty, so it is not the header.", "header_row")
    if not head:
        raise BadTable("The table is empty.")
    if wanted == 0:
        width = max(len(line.cells) for line in head)
        header = Line(0, "The header", [f"{UNNAMED}{n + 1}" for n in range(width)])
    else:
        header = head[0] if wanted else likeliest_header(head, source.tasks)
    if header.number > head[0].number:
        source.notes.add(f"{header.place} is the header. What is above it was left out.")
    return header, itertools.chain((line for line in head if line.number > header.number), lines)


def _names(header: Line) -> list[str]:
    written = [column_name(cell) for cell in header.cells]
    while not written[-1] and len(written) > 1:
        written.pop()
    if len(written) > MOST_COLUMNS:
        raise BadTable(f"{header.place} has more than {MOST_COLUMNS:,} columns.", "delimiter")
    names = [name or f"{UNNAMED}{index + 1}" for index, name in enumerate(written)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        cause = f"{header.place}, the header, has {count} columns named {name[:60]!r}."
        raise BadTable(cause, "header_row")
    return names


def _fitted(source: Source, place: str, cells: list[str], width: int) -> list[str]:
    if extra := next((cell for cell in cells[width:] if cell.strip()), None):
        raise BadTable(
            f"{place} has more cells than the header's {width}: {extra[:60]!r} is in no column. "
            "Name its column, or put quotes around the cell that it is part of.",
            "delimiter",
        )
    if len(cells) < width:
        source.notes.add(
            f"{place} has {len(cells)} of {width} cells. The last ones count as empty."
        )
    return (cells + [""] * width)[:width]


def _filled(line: Line) -> int:
    return sum(bool(cell.strip()) for cell in line.cells)
