"""One reader for each kind of file. All stream, and all give every cell as text."""

from collections.abc import Callable, Iterator

from environments.tables.readers import delimited, documents, parquet, workbooks
from environments.tables.sources import BadTable, Row, Source

Reader = Callable[[Source], Iterator[Row]]

_SIGNATURES: dict[bytes, Reader] = {b"PK\3\4": workbooks.rows, b"PAR1": parquet.rows}
_SUFFIXES: dict[str, Reader] = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], documents.rows),
    **dict.fromkeys([".xlsx", ".xlsm"], workbooks.rows),
    ".parquet": parquet.rows,
}


def rows(source: Source) -> Iterator[Row]:
    with source.path.open("rb") as file:
        signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise BadTable("The workbook is an old .xls, or has a password. Save it as a plain .xlsx.")
    reader = _SIGNATURES.get(signature) or _SUFFIXES.get(source.path.suffix.lower(), delimited.rows)
    return reader(source)
