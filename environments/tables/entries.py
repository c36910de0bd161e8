"""Which of a package's files are its table, told from their names alone."""

import glob
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from environments.tables.vocabulary import split_in

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm")
# A table only when it is named as one. An old .xls is taken so that the reader can say what to do.
LONE_SUFFIXES = (*SUFFIXES, ".txt", ".tab", ".xls")


def is_table(name: str) -> bool:
    return name.lower().endswith(LONE_SUFFIXES)


def candidates(paths: list[str]) -> list[str]:
    """Not hidden files, nor the one that Excel keeps beside an open workbook."""
    seen = [path for path in paths if "/." not in f"/{path}" and "/~$" not in f"/{path}"]
    return [path for path in seen if path.lower().endswith(SUFFIXES)]


def detect(tables: list[str]) -> str | None:
    """The only table, or a pattern for those that are each named for a split."""
    if len(tables) == 1:
        return tables[0]
    kinds = {(path.parent, path.suffix) for path in map(PurePosixPath, tables)}
    if len(kinds) == 1 and all(map(split_in, tables)):
        folder, suffix = kinds.pop()
        return str(PurePosixPath(glob.escape(str(folder)), f"*{suffix}"))
    return None


def files(entry: str, paths: list[str]) -> list[str]:
    if entry in paths:
        return [entry]
    return sorted(path for path in candidates(paths) if fnmatchcase(path, entry))
