"""Excel workbooks. Read from their XML, since libraries hold all their strings in memory, and
give a formula with no stored value as an empty cell."""

import array
import itertools
import os
import posixpath
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

from environments.tables.readers import grids, number_formats, parts
from environments.tables.readers.grids import Line
from environments.tables.sources import BadTable, Row, Source

LAST_COLUMN = 16_384

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ParseError, EOFError),
    *(LookupError, ValueError, RuntimeError),
)
_ESCAPE = re.compile(r"_x(?![dD][89a-fA-F])([0-9a-fA-F]{4})_")


def rows(source: Source) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(source.path) as archive, tempfile.TemporaryFile() as spill:
            book = _Workbook(archive, spill)
            for sheet, split in _chosen(source, book).items():
                yield from grids.rows(source, book.lines(sheet), split)
    except _DAMAGE as error:
        raise BadTable(f"The file is not an xlsx workbook, or is damaged: {error}.") from None


def _chosen(source: Source, book: "_Workbook") -> dict[str, str]:
    filled, likely = [], []
    for sheet in book.sheets:
        if sheet in book.hidden and not source.tasks.sheet:
            continue
        lines = (line.cells for line in book.lines(sheet, strict=False) if any(line.cells))
        head = list(itertools.islice(lines, grids.HEAD_ROWS))
        filled += [sheet] * bool(head)
        likely += [sheet] * any(grids.recognised(cells, source.tasks) == 2 for cells in head)
    if not filled:
        raise BadTable("The workbook is empty.")
    return parts.choose(source, "sheet", filled, likely)


class _Strings:
    """The workbook's shared strings, in a file, at eight bytes of memory each."""

    def __init__(self, spill: IO[bytes], texts: Iterator[str]) -> None:
        self._descriptor = spill.fileno()
        sizes = (spill.write(text.encode()) for text in texts)
        self._ends = array.array("Q", itertools.accumulate(sizes, initial=0))
        spill.flush()

    def __getitem__(self, index: int) -> str:
        start, end = self._ends[index : index + 2]
        return os.pread(self._descriptor, end - start, start).decode()


class _Workbook:
    def __init__(self, archive: zipfile.ZipFile, spill: IO[bytes]) -> None:
        self._archive = archive
        book = fromstring(archive.read("xl/workbook.xml"))
        self._ns = book.tag.removesuffix("workbook")
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        paths = {x.attrib["Id"]: posixpath.join("/xl", x.attrib["Target"])[1:] for x in links}
        kinds = {x.attrib["Type"].rpartition("/")[2]: paths[x.attrib["Id"]] for x in links}
        listed = book.findall("{*}sheets/{*}sheet")
        self.sheets = {x.attrib["name"]: paths[_link(x)] for x in listed}
        self.hidden = {x.attrib["name"] for x in listed if x.get("state", "visible") != "visible"}
        self._from_1904 = any(x.get("date1904") in ("1", "true") for x in book)
        self._formats = _formats(fromstring(archive.read(p))) if (p := kinds.get("styles")) else []
        shared = self._stream(p, "sst", "si") if (p := kinds.get("sharedStrings")) else ()
        self._strings = _Strings(spill, map(self._text, shared))

    def lines(self, sheet: str, *, strict: bool = True) -> Iterator[Line]:
        number, width = 0, 0
        of = f" of {sheet!r}" if len(self.sheets) > 1 else ""
        for row in self._stream(self.sheets[sheet], "sheetData", "row"):
            number = int(row.get("r", number + 1))
            place = f"Row {number:,}{of}"
            cells: list[str] = []
            for cell in row:
                cells += [""] * (_column(cell.get("r", "")) - len(cells))
                cells.append(self._shown(cell, place, strict))
            width = max(width, len(cells))  # A sheet leaves out the empty cells at a row's end.
            yield Line(number, place, cells + [""] * (width - len(cells)))

    def _shown(self, cell: Element, place: str, strict: bool) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(f"{self._ns}v")
        if kind == "inlineStr":
            return "".join(map(self._text, cell.iterfind(f"{self._ns}is")))
        if kind == "e" and strict:
            raise BadTable(f"{place}: the cell {cell.get('r', '')} holds the error {value}.")
        if not value:
            is_stored = kind == "str" and value is not None
            if strict and not is_stored and cell.find(f"{self._ns}f") is not None:
                raise BadTable(
                    f"{place}: the formula in {cell.get('r', 'a cell')} has no stored value. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind == "n":
            code = self._formats[int(cell.get("s", 0))] if self._formats else number_formats.GENERAL
            return number_formats.shown(value, code, from_1904=self._from_1904)
        return value.removesuffix("T00:00:00") if kind == "d" else _unescaped(value)

    def _text(self, item: Element) -> str:
        """Its runs of text, without the pronunciation guides that Asian versions add."""
        runs = [item, *item.findall(f"{self._ns}r")]
        return _unescaped("".join(run.findtext(f"{self._ns}t", "") for run in runs))

    def _stream(self, path: str, parent: str, child: str) -> Iterator[Element]:
        """Each child of the parent, which is forgotten as soon as the next is asked for."""
        parent, child, holder = self._ns + parent, self._ns + child, Element("")
        with self._archive.open(path) as file:
            for event, element in iterparse(file, ("start", "end")):
                if element.tag == child and event == "end":
                    yield element
                    holder.clear()
                elif element.tag == parent:
                    holder = element


def _formats(styles: Element) -> list[str]:
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = number_formats.BUILT_IN | {
        int(x.attrib["numFmtId"]): x.get("formatCode", "") for x in own
    }
    used = (int(x.get("numFmtId", 0)) for x in styles.iterfind("{*}cellXfs/{*}xf"))
    return [codes.get(number, number_formats.GENERAL) for number in used]


def _link(sheet: Element) -> str:
    return next((value for name, value in sheet.items() if name.endswith("}id")), "")


def _column(reference: str) -> int:
    """From 0, so that `C7` is 2."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("@")
    if number > LAST_COLUMN:
        raise ValueError(f"there is no cell {reference[:20]}")
    return number - 1


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.replace("\r\n", "\n")
