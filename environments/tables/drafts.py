"""A table that was uploaded for a preview, kept so that it need not be uploaded again."""

import contextlib
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File

from accounts.models import User
from environments.tables import wrapping
from rollyard import HubError

MOST_FOR_A_USER = 3
KEPT_SECONDS = 24 * 3600


class Draft(NamedTuple):
    id: uuid.UUID
    name: str
    file: Path

    @contextlib.contextmanager
    def open(self) -> Iterator["File[bytes]"]:
        with self.file.open("rb") as file:
            yield File(file, self.name)


def keep(user: User, upload: "File[bytes]") -> Draft:
    _make_room(user)
    folder = _folder(user) / (id := uuid.uuid4()).hex
    (folder / "table").mkdir(parents=True)
    with (folder / "table" / wrapping.entry(upload.name or "")).open("wb") as file:
        file.writelines(upload.chunks(1024 * 1024))
    (folder / "name").write_text(upload.name or "", "utf-8")
    return find(user, id)


def find(user: User, id: uuid.UUID) -> Draft:
    folder = _folder(user) / id.hex
    try:
        name = (folder / "name").read_text("utf-8")
    except FileNotFoundError:
        detail = "The hub no longer has that upload."
        raise HubError(404, "unknown_upload", detail, "Choose the file again.") from None
    return Draft(id, name, folder / "table" / wrapping.entry(name))


def _folder(user: User) -> Path:
    return settings.SCRATCH_DIR / "drafts" / str(user.id)


def _make_room(user: User) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another request is doing the same.
        drafts = sorted(settings.SCRATCH_DIR.glob("drafts/*/*"), key=_age)
        surplus = [path for path in drafts if path.parent == _folder(user)][MOST_FOR_A_USER - 1 :]
        for path in drafts:
            if path in surplus or _age(path) > KEPT_SECONDS:
                shutil.rmtree(path, ignore_errors=True)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
