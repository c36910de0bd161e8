"""JSON and JSON Lines."""

from collections.abc import Iterator
from typing import Any

from environments.tables.readers import charsets, parts, values
from environments.tables.readers.scanning import Scanner
from environments.tables.sources import BadTable, Row, Source
from environments.tables.vocabulary import PROMPTS, among, column_name

USUAL_KEYS = ("data", "rows", "tasks", "examples", "questions", "items", "records", "results")
AS_RECORDS = 'Save an object for each row, as pandas does with orient="records".'
DEEPEST = 3
MOST_KEYS = 10_000


def rows(source: Source) -> Iterator[Row]:
    wanted = _wrapped_lists(source) if source.path.suffix.lower() == ".json" else None
    with charsets.open_text(source) as file:
        scanner = Scanner(file)
        if wanted and scanner.peek_past_remarks():
            for key in _lists(scanner):
                listed = _list(scanner, f" of {key!r}", wanted.get(key, ""))
                yield from listed if key in wanted else _pass_over(scanner)
        while not wanted and (character := scanner.peek_past_remarks()):
            if character == "[":
                yield from _list(scanner)
            else:
                yield _row(scanner, f"Line {scanner.line:,}")
            scanner.skip(",")


def _wrapped_lists(source: Source) -> dict[str, str] | None:
    """The keys that hold the rows, each with its split. None unless the file is one wrapper."""
    found = []
    with charsets.open_text(source) as file:
        scanner = Scanner(file)
        if scanner.peek_past_remarks() != "{":
            return None
        for key in _lists(scanner):
            if sum(scanner.peek() == "{" for _ in _passing(scanner)):
                found.append(key)
        if scanner.peek_past_remarks() or not found:
            return None
    usual = [key for key in found if column_name(key.rpartition(".")[2]) in USUAL_KEYS]
    asked = among(map(column_name, found), PROMPTS)
    return parts.choose(source, "list", found, usual or [k for k in found if k.lower() in asked])


def _lists(scanner: Scanner, prefix: str = "") -> Iterator[str]:
    """Stop before each list in an object, and give its dotted key."""
    for count, key in enumerate(scanner.keys()):
        if count > MOST_KEYS:
            raise BadTable(f"The file is one large object. {AS_RECORDS}")
        if scanner.peek() == "[":
            yield prefix + key
        elif scanner.peek() == "{" and prefix.count(".") < DEEPEST:
            yield from _lists(scanner, f"{prefix}{key}.")
        else:
            scanner.value()


def _passing(scanner: Scanner) -> Iterator[None]:
    for _ in scanner.items():
        yield
        scanner.value()


def _pass_over(scanner: Scanner) -> list[Row]:
    for _ in _passing(scanner):
        pass
    return []


def _list(scanner: Scanner, of: str = "", split: str = "") -> Iterator[Row]:
    for number, _ in enumerate(scanner.items(), 1):
        scanner.peek()
        yield _row(scanner, f"Item {number:,}{of} (line {scanner.line:,})", split)


def _row(scanner: Scanner, place: str, split: str = "") -> Row:
    record = scanner.value()
    if not isinstance(record, dict):
        raise BadTable(f'{place} is not an object, such as {{"question": …, "answer": …}}.')
    if _holds_columns(record):
        raise BadTable(f"{place} holds whole columns. {AS_RECORDS}")
    return Row(place, values.cells(record, place), split)


def _holds_columns(record: dict[str, Any]) -> bool:
    return len(record) > 1 and all(isinstance(v, dict) and "0" in v for v in record.values())
