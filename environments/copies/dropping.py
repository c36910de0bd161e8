"""Keep a node's copies within their limit, by dropping those that were used longest ago."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from environments.copies import fetching, keeping
from environments.models import Release
from environments.tables import drafts
from jobs.models import Job
from sandboxes.models import Template

KINDS = ("releases", "builds", "downloads", "tasks", "packs", "drafts")
# Time for whoever has just asked for a copy to finish with it.
GRACE_SECONDS = 600


class Copy(NamedTuple):
    used_at: float
    path: Path
    inode: int


def sweep() -> None:
    _note_templates()
    since = _in_use_since()
    copies = sorted(_copies())
    unused = [copy for copy in copies if copy.used_at < since]
    gone = {copy for copy in _useless(unused) if keeping.drop(copy.path, since)}
    if settings.COPIES_BYTES:
        excess = sum(_size(c.path, c.inode) for c in set(copies) - gone) - settings.COPIES_BYTES
        for copy in unused:
            if excess > 0 and copy not in gone:
                size = _size(copy.path, copy.inode)
                excess -= size if keeping.drop(copy.path, since) else 0


def _note_templates() -> None:
    """A template uses its copies for as long as it, or any of its episodes, runs."""
    specs = [template.spec for template in Template.objects.here()]
    folders = {settings.DATA_DIR / kind for kind in KINDS}
    for source in {Path(mount["source"]) for spec in specs for mount in spec.get("mounts", ())}:
        for path in (source, *source.parents):
            if path.parent in folders:
                keeping.note_use(path)
    ids = {spec["release"] for spec in specs if spec.get("release")}
    for release in Release.objects.filter(id__in=ids).only("task_file"):
        keeping.note_use(release.folder)
        keeping.note_use(fetching.task_copy(release))


def _in_use_since() -> float:
    """A job does not say which copies it needs, so all that were used in its time stay."""
    jobs = Job.objects.filter(status=Job.Status.RUNNING, node=settings.NODE_NAME)
    jobs = jobs.filter(needs_place=False)  # A training run uses none, and would pin all for days.
    began = [created.timestamp() for created in jobs.values_list("created_at", flat=True)]
    return min([time.time(), *began]) - GRACE_SECONDS


def _copies() -> Iterator[Copy]:
    for kind in KINDS:
        for path in (settings.DATA_DIR / kind).glob("*"):
            if path.suffix in (keeping.DRAFT, keeping.LOCK):
                keeping.clear_draft(path.with_suffix(""))
                continue
            with contextlib.suppress(FileNotFoundError):
                found = path.stat()
                yield Copy(found.st_mtime, path, found.st_ino)


def _useless(copies: list[Copy]) -> Iterator[Copy]:
    """Old previews, and the files of releases that failed or were replaced on another node."""
    wanted = Release.objects.exclude(status=Release.Status.FAILED).values_list("id", flat=True)
    names = {id.hex for id in wanted}
    for copy in copies:
        match copy.path.parent.name:
            case "releases" | "downloads" if copy.path.name.partition("-")[0] not in names:
                yield copy
            case "drafts" if copy.used_at < time.time() - drafts.KEPT_SECONDS:
                yield copy


@functools.lru_cache(maxsize=65_536)
def _size(path: Path, inode: int) -> int:
    """On disk, with hard links counted once. A copy never changes, so it is measured once."""
    inner = (Path(top, name) for top, folders, files in os.walk(path) for name in folders + files)
    blocks = {}
    for each in (path, *inner):
        with contextlib.suppress(FileNotFoundError):
            found = each.lstat()
            blocks[found.st_ino] = found.st_blocks
    return 512 * sum(blocks.values())
