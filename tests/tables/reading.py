"""Read a table as a build does, but in the test's own process."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import msgspec

from environments.manifest import Manifest
from environments.tables.table import Table
from environments.uploads import formats


class Read(NamedTuple):
    tasks: list[dict]
    splits: list[str]
    manifest: Manifest
    notes: str


def read(content, name="tasks.csv", *, verifier=None, **tasks):
    """`content` is one file's, or a dict of several files'."""
    files = content if isinstance(content, dict) else {name: content}
    manifest = msgspec.convert({"tasks": tasks, "verifier": verifier or {}}, Manifest)
    with tempfile.TemporaryDirectory() as folder:
        for path, data in files.items():
            Path(folder, path).write_bytes(data.encode() if isinstance(data, str) else data)
        table = Table(Path(folder), formats.complete(manifest, list(files)))
        table.detect()
        found = list(table.tasks())
        table.finish()
    manifest.tasks.private = table.private()
    return Read([t.spec for t in found], [t.split for t in found], manifest, " ".join(table.notes))


def workbook(**sheets):
    """A cell is a value, or a value with its number format."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(row, column, value).number_format = code
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(content, old, new):
    """A workbook with something in its XML that openpyxl would not write."""
    source, changed = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    assert any(old in source.read(name) for name in source.namelist())
    with zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return changed.getvalue()
