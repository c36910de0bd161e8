"""Entries that name something in a library's registry: `ID`, `module:ID`, `file.py[:ID]`."""

import difflib
import importlib
import re
from collections.abc import Iterable, Mapping

from . import importing
from .base import Unfit, Upload

_REGISTERS = re.compile(r"\bregister(_with_versions)?\(")


def registering(upload: Upload, library: str) -> list[str]:
    """The package's files that put something into that library's registry."""
    sources = {path: upload.text(path) for path in upload.paths if path.endswith(".py")}
    return [path for path, text in sources.items() if library in text and _REGISTERS.search(text)]


def entry_of(upload: Upload, entry: str, library: str, example: str) -> str:
    if not entry and len(files := registering(upload, library)) == 1:
        return files[0]
    if not entry:
        raise Unfit(f"`entry` must be an id, such as {example!r}, or a file that registers one.")
    source = entry.partition(":")[0]
    if source.endswith(".py") and source not in upload.paths:
        raise Unfit(f"`entry` names {source}, which the upload lacks.")
    return entry


def resolve(entry: str, registry: Mapping[str, object]) -> list[str]:
    """Import what the entry names, and return its ids. A file alone means all that it registers."""
    source, _, listed = (entry, "", "") if entry.endswith(".py") else entry.rpartition(":")
    before = set(registry)
    if source.endswith(".py"):
        importing.import_file(source)
    elif source:
        importing.add_roots()
        importlib.import_module(source)
    ids = listed.replace(",", " ").split() or [name for name in registry if name not in before]
    if not ids:
        raise Unfit(f"{source or entry} registers no environment.")
    for name in ids:
        if name not in registry:
            nearest = difflib.get_close_matches(name, list(registry), n=1, cutoff=0)[0]
            raise Unfit(f"Nothing is registered as {name!r}; the nearest is {nearest!r}.")
    return ids


def by_variant(ids: Iterable[str]) -> dict[str, str]:
    """A variant's name is in lower case and goes into addresses, but an id may hold a slash."""
    named: dict[str, str] = {}
    for each in ids:
        if (first := named.setdefault(each.lower().replace("/", "-"), each)) != each:
            raise Unfit(f"{first} and {each} would be the same variant. Rename one.")
    return named
