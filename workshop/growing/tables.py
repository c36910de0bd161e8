"""The table that a run starts from, and the package of the one that it makes."""

import json
from collections.abc import Iterator, Sequence

import msgspec

from environments import taskfiles
from environments.builds import unpacking
from environments.copies import fetching
from environments.manifest import MANIFEST, PYPROJECT, Manifest
from environments.models import Release
from environments.tables import entries
from environments.tables.vocabulary import split_type
from inference.shapes import Json
from workshop import manifests

ENTRY = "tasks.jsonl"
# The column that tells a model's rows from the others.
WRITTEN_BY = "written_by"
_OF_THE_OLD_FILE = "encoding", "delimiter", "quoted", "sheet", "header_row", "skip_incomplete"

Splits = dict[str, list[Json]]


def read(release: Release) -> Splits:
    path, (variant,) = fetching.task_file(release), release.variants
    return {
        split.name: taskfiles.read(path, variant.name, split.name, range(split.count))
        for split in variant.splits
    }


def is_held_out(release: Release, split: str) -> bool:
    """By its manifest, or by its name where the author has not said."""
    return split in release.manifest.tasks.held_out or split_type(split) in ("test", "validation")


def files(base: Release, splits: Splits) -> dict[str, str | bytes]:
    """The base's own, with one file of JSON Lines in place of its table."""
    column = base.manifest.tasks.split or _unused("split", splits)
    rows = (row | {column: split} for split in splits for row in splits[split])
    return {
        **dict(_other_files(base)),
        MANIFEST: _manifest(base.manifest, column),
        ENTRY: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
    }


def text_of(row: Json, columns: Sequence[str]) -> str:
    cells = (row.get(column, "") for column in columns)
    return "\n".join(c if isinstance(c, str) else json.dumps(c, ensure_ascii=False) for c in cells)


def _unused(name: str, splits: Splits) -> str:
    is_used = any(name in row for rows in splits.values() for row in rows)
    return _unused(f"{name}_", splits) if is_used else name


def _other_files(base: Release) -> Iterator[tuple[str, bytes]]:
    unpacking.provide(base)
    app = base.folder / "app"
    paths = [path.relative_to(app).as_posix() for path in app.rglob("*") if path.is_file()]
    replaced = {MANIFEST, PYPROJECT, *entries.files(base.manifest.entry, paths)}
    for path in sorted(set(paths) - replaced):
        yield path, (app / path).read_bytes()


def _manifest(base: Manifest, split_column: str) -> str:
    table = msgspec.to_builtins(base) | {"entry": ENTRY, "name": "", "version": ""}
    kept = {key: value for key, value in table["tasks"].items() if key not in _OF_THE_OLD_FILE}
    table["tasks"] = kept | {"split": split_column}
    return manifests.text_of(table)
