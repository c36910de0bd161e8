"""A checkpoint is a folder here, and files in the hub's storage."""

import hashlib
from pathlib import Path

from training.grpo.hub import Checkpoint, File, Hub
from training.grpo.rows import CannotLearn


def upload(hub: Hub, steps: int, folder: Path) -> None:
    files = [_described(folder, path) for path in sorted(folder.rglob("*")) if path.is_file()]
    for file in files:
        hub.upload(steps, file.name, folder / file.name)
    hub.add(Checkpoint(steps, files))


def download(hub: Hub, checkpoint: Checkpoint, folder: Path) -> None:
    for file in checkpoint.files:
        path = folder / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        hub.download(checkpoint.steps, file.name, path)
        if _described(folder, path) != file:
            detail = f"{file.name} of checkpoint {checkpoint.steps} is damaged in storage."
            raise CannotLearn(f"{detail} Ask the hub's operator to put it back.")


def _described(folder: Path, path: Path) -> File:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return File(path.relative_to(folder).as_posix(), path.stat().st_size, sha256)
