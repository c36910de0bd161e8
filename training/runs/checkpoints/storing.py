"""A checkpoint's files arrive one by one, and it exists once its list of them is found true."""

import hashlib
import io
import re
from typing import IO, Any

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage

from accounts import quotas
from environments.uploads import storage
from nodes import connections
from rollyard import HubError
from training.runs import reporting, rights
from training.runs.checkpoints import keeping
from training.runs.models import Checkpoint, Run, Upload
from training.runs.requests import MOST_FILES, CheckpointFile, NewCheckpoint

PIECE_BYTES = 1024 * 1024
# No part begins with a dot, so that a download stays in its folder.
_NAME = re.compile(r"(\w[\w.+-]*/){0,4}\w[\w.+-]*", re.ASCII)


class _Hashed(io.RawIOBase):
    """It ends early once it has passed `most`, which the quota then refuses."""

    def __init__(self, source: IO[bytes], most: int) -> None:
        self._source, self._most = source, most
        self.digest, self.count = hashlib.sha256(), 0

    @property
    def is_cut(self) -> bool:
        return self.count > self._most

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = b"" if self.is_cut else self._source.read(len(buffer))
        self.digest.update(piece)
        self.count += len(piece)
        buffer[: len(piece)] = piece
        return len(piece)


class _InLargePieces(File):  # type: ignore[type-arg]
    DEFAULT_CHUNK_SIZE = PIECE_BYTES


def receive(run: Run, steps: int, name: str, content: IO[bytes], size: int) -> CheckpointFile:
    """`size` is what the sender announced, or 0. The same name again replaces the file."""
    upload = _reserve(run, steps, name, size)
    own = Upload.objects.filter(id=upload.id)
    try:
        hashed = _Hashed(content, _room_for(run, steps, name, size))
        connections.give_back()
        default_storage.save(upload.path, _InLargePieces(io.BufferedReader(hashed)))
        found = CheckpointFile(name, hashed.count, hashed.digest.hexdigest())
        with rights.reporting(run):
            _room_for(run, steps, name, found.size)
            facts = {"file": upload.path, "size": found.size, "sha256": found.sha256}
            if not own.filter(run=run).update(**facts):
                detail = f"{name} was sent again while it was being stored."
                raise HubError(409, "superseded", detail, "The later one counts.")
    except Exception:
        keeping.discard(own)
        raise
    return found


def complete(run: Run, wanted: NewCheckpoint) -> Checkpoint:
    files = sorted(wanted.files, key=lambda file: file.name)
    listed = msgspec.to_builtins(files)
    with rights.reporting(run):
        reporting.require_reached(run, wanted.steps)
        earlier = run.checkpoints.filter(steps=wanted.steps)
        if not (checkpoint := earlier.first()) or checkpoint.files != listed:
            ids = _verified(run, wanted.steps, files)
            _make_way(checkpoint)
            size = sum(file.size for file in files)
            checkpoint = run.checkpoints.create(steps=wanted.steps, files=listed, size=size)
            run.uploads.filter(id__in=ids).update(checkpoint=checkpoint)
        keeping.discard(_pending(run, wanted.steps))
        keeping.prune(run)
    return checkpoint


def _reserve(run: Run, steps: int, name: str, size: int) -> Upload:
    """The row comes first, so that a sweep finds whatever a crash leaves in storage."""
    if len(name) > 200 or not _NAME.fullmatch(name):
        hint = "Give a short path of letters, digits, dots and hyphens, such as state/optimizer.pt."
        raise HubError(422, "invalid", f"{name[:200]!r} is no name for a checkpoint's file.", hint)
    if steps > run.plan.steps:
        detail = f"The run has only {run.plan.steps} steps."
        raise HubError(422, "invalid", detail, "Name the steps that the weights follow.")
    with rights.reporting(run):
        _room_for(run, steps, name, size)
        keeping.discard(_pending(run, steps).filter(name=name))
        if _pending(run, steps).count() >= MOST_FILES:
            detail = f"A checkpoint has {MOST_FILES:,} files at most."
            raise HubError(422, "invalid", detail, "Save it in larger shards.")
        return run.uploads.create(steps=steps, name=name, size=size)


def _room_for(run: Run, steps: int, name: str, size: int) -> int:
    """How large the file may be. Raises if that is less than `size`."""
    replaced = sum(_pending(run, steps).filter(name=name).values_list("size", flat=True))
    used, quota = storage.used_bytes(run.owner) - replaced, quotas.storage_bytes(run.owner)
    if used + size > quota:
        detail = (
            f"The checkpoint after {steps} steps does not fit: its {name[:200]} needs {size:,} "
            f"bytes, and {run.owner} has used {used:,} of its {quota:,}."
        )
        hint = "Delete checkpoints or runs, or ask the hub's operator for a larger quota."
        raise HubError(413, "storage_quota", detail, hint)
    return quota - used


def _pending(run: Run, steps: int) -> keeping.Uploads:
    return run.uploads.filter(steps=steps, checkpoint=None)


def _verified(run: Run, steps: int, files: list[CheckpointFile]) -> list[object]:
    arrived = {upload.name: upload for upload in _pending(run, steps).exclude(sha256="")}
    ids: list[object] = []
    for file in files:
        if not (upload := arrived.pop(file.name, None)):
            detail = f"{file.name} has not been uploaded, or is listed twice."
            raise HubError(409, "incomplete", detail, "Upload each file, then list it once.")
        if (upload.size, upload.sha256) != (file.size, file.sha256):
            detail = f"{file.name} arrived as {upload.size:,} bytes with the hash {upload.sha256}."
            raise HubError(409, "corrupt", detail, "Upload it again.")
        ids.append(upload.id)
    return ids


def _make_way(earlier: Checkpoint | None) -> None:
    if earlier and earlier.is_registered:
        detail = f"The {earlier} is registered as {earlier.model}, so its files stay as they are."
        raise HubError(409, "registered", detail, "Store the next one.")
    if earlier:
        keeping.remove(Checkpoint.objects.filter(id=earlier.id))
