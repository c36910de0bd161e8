"""A checkpoint's files, alone or as a zip, in pieces."""

import zipfile
from collections.abc import Iterator
from typing import IO, cast

from django.core.files.storage import default_storage
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from environments import downloads
from rollyard import HubError
from training.runs.checkpoints.storing import PIECE_BYTES
from training.runs.models import Checkpoint, Run, Upload

# Only a run that resumes needs what lies under it.
STATE = "state/"


def find(run: Run, steps: int) -> Checkpoint:
    if steps <= run.plan.steps and (found := run.checkpoints.filter(steps=steps).first()):
        return found
    kept = ", ".join(map(str, run.checkpoints.values_list("steps", flat=True)))
    hint = f"It has those after {kept} steps." if kept else "It has stored none yet."
    raise HubError(404, "not_found", f"The run has no checkpoint after {steps} steps.", hint)


def file(checkpoint: Checkpoint, name: str) -> StreamingHttpResponse:
    if not (upload := next((u for u in checkpoint.uploads.all() if u.name == name), None)):
        detail = f"The {checkpoint} has no file {name[:200]!r}."
        raise HubError(404, "not_found", detail, "Its `files` lists them.")
    return downloads.attachment(_pieces(_open(upload)), upload.size, name.rpartition("/")[2])


def archive(checkpoint: Checkpoint) -> StreamingHttpResponse:
    """It unpacks into one folder, which transformers, PEFT and vLLM read."""
    folder = checkpoint.run.label_after(checkpoint.steps)
    uploads = list(checkpoint.uploads.exclude(name__startswith=STATE).order_by("name"))
    for upload in uploads:  # While a refusal can still be sent.
        _open(upload).close()
    headers = {
        "Content-Disposition": str(content_disposition_header(True, f"{folder}.zip")),
        "Cache-Control": "private, no-cache",
    }
    pieces = downloads.paced(_zipped(folder, uploads))
    return StreamingHttpResponse(pieces, content_type="application/zip", headers=headers)


class _Outlet:
    """A file that cannot seek, and is emptied as it is written."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, piece: bytes) -> int:
        self._written.append(piece)
        return len(piece)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def _zipped(folder: str, uploads: list[Upload]) -> Iterator[bytes]:
    """Uncompressed, since weights hardly shrink."""
    outlet = _Outlet()
    with zipfile.ZipFile(cast(IO[bytes], outlet), "w") as whole:
        for upload in uploads:
            entry = zipfile.ZipInfo(f"{folder}/{upload.name}", upload.created_at.timetuple()[:6])
            entry.file_size, entry.external_attr = upload.size, 0o100644 << 16
            with whole.open(entry, "w") as member:
                for piece in _pieces(_open(upload)):
                    member.write(piece)
                    yield outlet.take()
    yield outlet.take()


def _open(upload: Upload) -> IO[bytes]:
    try:
        return cast(IO[bytes], default_storage.open(upload.path))
    except FileNotFoundError:
        detail = f"The checkpoint's {upload.name} is no longer in storage."
        raise HubError(
            404, "not_found", detail, "It may have been pruned. Take a newer one."
        ) from None


def _pieces(stored: IO[bytes]) -> Iterator[bytes]:
    with stored:
        while piece := stored.read(PIECE_BYTES):
            yield piece
