"""A load's downloads as one tar file. An author's code made them, so no link is followed."""

import contextlib
import hashlib
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from environments.archives.members import MOST_MEMBERS
from sandboxes.processes import SandboxFailed

APP, TMP, RESPONSES = TOPS = ("app", "tmp", "responses")
# A response is often in a library's cache as well. From this size, it is stored once.
SHARED_FROM = 64 * 1024

Survey = dict[PurePosixPath, os.stat_result]


def survey(folder: Path) -> Survey:
    """Parents come before what is in them."""
    found: Survey = {}
    for path in _walk(folder):
        with contextlib.suppress(FileNotFoundError):
            found[PurePosixPath(path.relative_to(folder))] = path.lstat()
        if len(found) > 2 * MOST_MEMBERS:  # The release's own files are among them.
            raise SandboxFailed(f"It wrote more than {MOST_MEMBERS:,} files.")
    return found


def written(before: Survey, after: Survey) -> Survey:
    def is_new(path: PurePosixPath, now: os.stat_result) -> bool:
        if not (old := before.get(path)):
            return True
        is_same = (old.st_size, old.st_ctime_ns) == (now.st_size, now.st_ctime_ns)
        return not is_same and not stat.S_ISDIR(now.st_mode)

    return {path: now for path, now in after.items() if is_new(path, now)}


def size(files: Survey) -> int:
    return sum(found.st_size for found in files.values() if stat.S_ISREG(found.st_mode))


def pack(folder: Path, files: Survey, bundle: Path) -> None:
    first_with: dict[bytes, str] = {}
    with tarfile.open(bundle, "w") as tar:
        for path, found in files.items():
            member = tarfile.TarInfo(str(path))
            member.mtime, member.mode = int(found.st_mtime), found.st_mode & 0o777
            if stat.S_ISREG(found.st_mode):
                _add_file(tar, member, folder / path, first_with)
            elif stat.S_ISLNK(found.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, str((folder / path).readlink())
                tar.addfile(member)
            elif stat.S_ISDIR(found.st_mode):
                member.type = tarfile.DIRTYPE
                tar.addfile(member)


def unpack(bundle: Path, folder: Path, share: Callable[[Path, Path], object]) -> None:
    """Lay it over what the folder has. `share` makes a second file with the content of a first."""
    files: dict[str, Path] = {}
    with tarfile.open(bundle, "r:") as tar:
        for member in tar:
            path = _place(folder, member)
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.issym():
                path.symlink_to(member.linkname)
            elif member.islnk() and member.linkname in files:
                share(files[member.linkname], path)
            elif member.isreg() and not member.issparse():
                _extract(tar, member, path)
                files[member.name] = path
            else:
                raise _unfit(member)


def _walk(folder: Path) -> Iterator[Path]:
    for top, folders, files in os.walk(folder):
        yield from (Path(top, name) for name in sorted(folders + files))


def _add_file(
    tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path, first_with: dict[bytes, str]
) -> None:
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        member.size = os.fstat(file.fileno()).st_size
        if member.size >= SHARED_FROM:
            content = hashlib.file_digest(file, "sha256").digest() + bytes([member.mode & 0o100])
            if (first := first_with.setdefault(content, member.name)) != member.name:
                member.type, member.linkname, member.size = tarfile.LNKTYPE, first, 0
        file.seek(0)
        tar.addfile(member, file)


def _place(folder: Path, member: tarfile.TarInfo) -> Path:
    """A free path, or a folder for a folder, that no link leads to."""
    top, *inner = member.name.split("/")
    path = folder.resolve().joinpath(top, *inner)
    if top not in TOPS or not inner or {"", ".", ".."} & {*inner}:
        raise _unfit(member)
    if path.parent.resolve() != path.parent or path.is_symlink():
        raise _unfit(member)
    if path.is_file():
        path.unlink()
    elif path.is_dir() and not member.isdir():
        raise _unfit(member)
    return path


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    content = tar.extractfile(member)
    assert content
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    os.utime(path, (member.mtime, member.mtime))


def _unfit(member: tarfile.TarInfo) -> SandboxFailed:
    return SandboxFailed(f"Its downloads cannot hold {member.name[:200]!r}.")
