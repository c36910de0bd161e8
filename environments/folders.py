"""Folders in the hub's storage. A disk has them, and in a bucket they are only a prefix."""

import contextlib

from django.core.files.storage import default_storage

from environments.copies import fetching


def remove(folder: str) -> None:
    """One that holds only files, or is not there."""
    with contextlib.suppress(FileNotFoundError):
        for name in default_storage.listdir(folder)[1]:
            default_storage.delete(f"{folder}/{name}")
    if fetching.in_place(folder):
        default_storage.delete(folder)
