"""Stored files as paths on this node. Storage in the data folder needs no copy."""

import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.files.storage import default_storage

from environments import outages
from environments.copies import keeping
from environments.models import Release

CHUNK = 1024 * 1024


def task_file(release: Release) -> Path:
    name = release.task_file.name or ""
    if path := in_place(name):
        return path
    keeping.provide(path := task_copy(release), functools.partial(download, name))
    return path


def has_task_file(release: Release) -> bool:
    return bool(in_place(release.task_file.name or "")) or keeping.note_use(task_copy(release))


def task_copy(release: Release) -> Path:
    return settings.DATA_DIR / "tasks" / PurePosixPath(release.task_file.name or "").name


def archive(release: Release) -> contextlib.AbstractContextManager[Path]:
    return stored(release.archive.name or "")


@contextlib.contextmanager
def stored(name: str) -> Iterator[Path]:
    """Only for the block, since it is what comes out of it that is kept."""
    if path := in_place(name):
        yield path
        return
    with outages.full_disk_reported(), tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as own:
        download(name, path := Path(own, "archive"))
        yield path


def in_place(name: str) -> Path | None:
    with contextlib.suppress(NotImplementedError):
        return Path(default_storage.path(name))
    return None


def download(name: str, path: Path) -> None:
    with default_storage.open(name) as stored, path.open("wb") as file:
        shutil.copyfileobj(stored, file, CHUNK)
        file.flush()
        os.fsync(file.fileno())
