"""CSV and TSV."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from environments.manifest import Tasks
from environments.tables.readers import charsets, grids
from environments.tables.readers.grids import Line
from environments.tables.sources import LARGEST_ROW, BadTable, Row, Source

DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
HEAD_CHARACTERS = 256 * 1024

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


class _Fit(NamedTuple):
    """How well a delimiter explains the top of a file. Greater is better."""

    recognised: int = 0
    has_columns: bool = False
    share_as_wide: float = 0
    padded: bool = False


def rows(source: Source) -> Iterator[Row]:
    csv.field_size_limit(LARGEST_ROW)
    with charsets.open_text(source) as file:
        head = file.readlines(HEAD_CHARACTERS)
        declared = _DECLARATION.fullmatch(head[0]) if head else None
        if declared:
            head[0] = "\n"
        delimiter = source.tasks.delimiter or (declared[1] if declared else _detect(source, head))
        source.has_semicolons = delimiter == ";"
        padded = _fit(head, delimiter, source.tasks).padded
        text = itertools.chain(head, file)
        yield from grids.rows(source, _lines(text, delimiter, source.tasks, padded=padded))


def _detect(source: Source, head: list[str]) -> str:
    if head and "\0" in head[0]:
        raise BadTable("Line 1 is not text, or is in an encoding that was missed.", "encoding")
    fits = {delimiter: _fit(head, delimiter, source.tasks)[:3] for delimiter in DELIMITERS}
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][1]:
        names = " or ".join(DELIMITERS[delimiter] for delimiter in best)
        raise BadTable(f"From row 1 on, the cells could be divided by {names}.", "delimiter")
    if best[0] != ",":
        source.notes.add(f"The cells are divided by {DELIMITERS[best[0]]}.")
    return best[0]


def _fit(head: list[str], delimiter: str, tasks: Tasks) -> _Fit:
    lines: list[Line] = []
    with contextlib.suppress(BadTable):
        filled = (x for x in _lines(head, delimiter, tasks, strict=False) if "".join(x.cells))
        lines += itertools.islice(filled, grids.HEAD_ROWS)
    if not lines:
        return _Fit()
    named = (line for line in lines if line.number >= (tasks.header_row or 0))
    header = grids.likeliest_header(lines, tasks) if tasks.header_row is None else next(named, None)
    if header is None or len(header.cells) < 2:
        return _Fit()
    widths = [len(line.cells) for line in lines if line.number >= header.number]
    share = widths.count(len(header.cells)) / len(widths)
    padded = all(cell.startswith(" ") for cell in header.cells[1:])
    return _Fit(grids.recognised(header.cells, tasks), True, share, padded)


def _lines(
    text: Iterable[str], delimiter: str, tasks: Tasks, *, strict: bool = True, padded: bool = False
) -> Iterator[Line]:
    reader = csv.reader(
        text,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if tasks.quoted else csv.QUOTE_NONE,
        strict=strict,
        skipinitialspace=padded,
    )
    for number in itertools.count(1):
        line = reader.line_num + 1
        place = f"Row {number:,}" if line == number else f"Row {number:,} (line {line:,})"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise BadTable(f"{place} {_cause(str(error))}", "quoted") from None
        if cells is None:
            return
        yield Line(number, place, cells)


def _cause(complaint: str) -> str:
    if "end of data" in complaint:
        return "opens a quote that is never closed."
    if "field limit" in complaint:
        return f"has an unclosed quote, or a cell of more than {LARGEST_ROW:,} characters."
    return 'has an unclosed quote, or text after a closing one. Inside quotes, write " as "".'
