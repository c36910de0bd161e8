"""Pack an author's folder for upload."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

# The hub refuses an archive that unpacks to more than both of these allow.
HIGHEST_RATIO = 50
RATIO_APPLIES_ABOVE = 64 * 1024 * 1024
BALLAST = ".rollyard-ballast"

# The hub drops these from any archive, too. `.env` files hold an author's own keys.
CLUTTER = frozenset(
    {
        *(".git", ".hg", ".venv", ".tox", "__pycache__", ".ipynb_checkpoints", ".env"),
        *(".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
        *("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", BALLAST),
    }
)


def is_clutter(path: str) -> bool:
    return any(part in CLUTTER or part.startswith(("._", ".env.")) for part in path.split("/"))


def pack(folder: Path, target: IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in _files(folder, folder.resolve()):
            # The hub removes one wrapping folder, which must not be one of the author's.
            archive.write(path, "package" / path.relative_to(folder))
        add_ballast(archive)
    target.seek(0)


def add_ballast(archive: zipfile.ZipFile) -> None:
    """Honest data may compress as well as a bomb. Weigh it down to the ratio that hubs take."""
    size = sum(info.file_size for info in archive.infolist())
    packed = sum(info.compress_size for info in archive.infolist())
    if size > max(RATIO_APPLIES_ABOVE, HIGHEST_RATIO * packed):
        archive.writestr(BALLAST, bytes(size // HIGHEST_RATIO - packed), zipfile.ZIP_STORED)


def _files(folder: Path, root: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name) or (path / "pyvenv.cfg").exists():
            continue
        if path.is_symlink() and (path.is_dir() or not path.resolve().is_relative_to(root)):
            raise OSError(f"{path} links to a folder or out of the package. Put a copy there.")
        if path.is_dir():
            yield from _files(path, root)
        elif path.is_file():
            yield path
