"""Unpack a release that a hub sent, without trusting it."""

import contextlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder. Name another.")


def unpack(packed: IO[bytes], folder: Path) -> int:
    """Returns how many files."""
    with filling(folder) as draft:
        return _extract(packed, draft)


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """The folder gets all that is written to this draft, or nothing.

    The draft lies inside it, since it may be a mount, or the only place that can be written.
    """
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".pulling-") as draft:
            yield Path(draft)
            _move(Path(draft), folder)
    except BaseException:
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _extract(packed: IO[bytes], folder: Path) -> int:
    try:
        with zipfile.ZipFile(packed) as archive:
            members = archive.infolist()
            if sum(info.file_size for info in members) > shutil.disk_usage(folder).free:
                raise OSError("The disk has no room for the release.")
            for info in members:
                with archive.open(info) as source, _create(folder, info) as file:
                    shutil.copyfileobj(source, file)
    except _DAMAGE as error:
        raise OSError(f"The download is not a sound archive: {error}.") from None
    return len(members)


def _create(folder: Path, info: zipfile.ZipInfo) -> IO[bytes]:
    """Always a new, plain file: of the archive's mode only the executable bit is kept."""
    name = info.filename.partition("/")[2]
    as_on_windows = PureWindowsPath(name)  # Which takes both kinds of slash, and drives.
    parts = [part.lower() for part in as_on_windows.parts]
    # A repository's configuration can make git run a program.
    if not parts or as_on_windows.anchor or ".." in parts or ".git" in parts:
        raise OSError(f"The archive holds {info.filename!r}, which no release may.")
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    mode = 0o777 if info.external_attr >> 16 & 0o100 else 0o666
    return open(path, "xb", opener=lambda file, flags: os.open(file, flags, mode))


def _move(draft: Path, folder: Path) -> None:
    if any(path.name != draft.name for path in folder.iterdir()):
        raise FileExistsError(f"{folder} is no longer empty.")
    for path in list(draft.iterdir()):
        path.rename(folder / path.name)
