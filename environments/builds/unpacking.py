"""Lay a release's files out on this node."""

import functools
import os
import shutil
from pathlib import Path

from django.conf import settings

from environments import outages
from environments.archives import Archive
from environments.copies import fetching, keeping
from environments.models import Release
from jobs.leases import Lease
from sandboxes import backends


def provide(release: Release) -> None:
    keeping.provide(release.folder, functools.partial(_unpack, release))


def provide_for_build(release: Release, lease: Lease) -> None:
    outages.outlast(functools.partial(provide, release), lease)


def _unpack(release: Release, folder: Path) -> None:
    app, data = folder / "app", folder / "data"
    with fetching.archive(release) as path, path.open("rb") as file:
        Archive(file, settings.LARGEST_RELEASE_BYTES).unpack(app)
    data.mkdir()
    for source in _data_folders(app, release.manifest.data):
        _link_tree(source, data)
    backends.current().hand_over(folder)


def _data_folders(app: Path, declared: str) -> list[Path]:
    """Authors fall back from /orwd_data to their own folder or to its `data`, so offer both."""
    if declared:
        return [app / declared]
    if (app / "orwd_data").is_dir():
        return [app / "orwd_data"]
    return [folder for folder in (app / "data", app) if folder.is_dir()]


def _link_tree(source: Path, target: Path) -> None:
    """Hard-link what the target does not have yet, so that data takes its space once."""
    for path in source.iterdir():
        twin = target / path.name
        if path.is_dir() and path.name == "nltk_data" and not twin.exists():
            shutil.copytree(path, twin)  # NLTK refuses to read a file that has two names.
        elif path.is_dir() and not twin.is_file():
            twin.mkdir(exist_ok=True)
            _link_tree(path, twin)
        elif not twin.exists():
            os.link(path, twin)
