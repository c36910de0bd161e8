"""A curriculum's files in the hub's storage. Each is a bundle, and none ever changes."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from environments import folders, outages
from environments.copies import fetching

FOLDER = "curricula"


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with outages.full_disk_reported(), tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as own:
        yield Path(own)


def store(id: UUID, kind: str, path: Path) -> str:
    """Its name, which is never one that is taken."""
    with path.open("rb") as file:
        return default_storage.save(f"{FOLDER}/{id.hex}/{kind}.zip", File(file))


def write(id: UUID, kind: str, parts: Mapping[str, Any]) -> str:
    from training.curriculum.pools import bundles  # It brings NumPy, which a sweep does without.

    with scratch() as folder:
        bundles.write(path := folder / kind, parts)
        return store(id, kind, path)


def read(name: str | None, *only: str) -> dict[str, Any]:
    from training.curriculum.pools import bundles

    with fetching.stored(name or "") as path:
        return bundles.read(path, *only)


def discard(name: str | None) -> None:
    """One that cannot be deleted now goes with its curriculum."""
    with contextlib.suppress(outages.StorageUnavailable):
        if name:
            default_storage.delete(name)


def discard_all(id: UUID) -> None:
    folders.remove(f"{FOLDER}/{id.hex}")
