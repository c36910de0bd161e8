"""Download a checkpoint's files, and prove that they are whole."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

from rollyard import _terminal, _unpacking
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

# Only a run that resumes needs what lies under it.
STATE = "state/"


def download(api: Api, route: str, files: list[Json], folder: Path) -> None:
    """The folder gets all of the files, or none."""
    _unpacking.require_vacant(folder)
    size = sum(file["size"] for file in files)
    with _unpacking.filling(folder) as draft, _terminal.downloading(size) as advance:
        if size > shutil.disk_usage(draft).free:
            raise OSError(f"{folder} has no room for the checkpoint's {size:,} bytes.")
        for file in files:
            _fetch(api, route, draft, advance, file)


def _fetch(api: Api, route: str, folder: Path, advance: Callable[[int], None], file: Json) -> None:
    name, digest = file["name"], hashlib.sha256()
    as_on_windows = PureWindowsPath(name)  # Which takes both kinds of slash, and drives.
    if as_on_windows.anchor or any(part.startswith(".") for part in as_on_windows.parts):
        raise OSError(f"The hub lists {name!r}, which no checkpoint may hold.")
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    with api.stream("GET", f"{route}/files/{quote(name)}") as response, path.open("xb") as target:
        for chunk in response.iter_bytes():
            digest.update(chunk)
            advance(target.write(chunk))
    if digest.hexdigest() != file["sha256"]:
        raise HubError(0, "incomplete", f"{name} arrived damaged.", "Download it again.")
