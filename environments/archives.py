"""Read an uploaded zip or tar archive without trusting it."""

import hashlib
import lzma
import os
import re
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from rollyard._packing import is_clutter

MOST_MEMBERS = 100_000
LONGEST_PATH = 1000
LONGEST_NAME = 255
LARGEST_TEXT = 1024 * 1024
LARGEST_PADDING = 1024 * 1024
_UTF8_NAMES = 0x800

_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, NotImplementedError),
)


class BadArchive(Exception):
    pass


class Member(NamedTuple):
    path: str
    executable: bool
    open: Callable[[], IO[bytes] | None]


@dataclass
class Contents:
    digest: str
    size: int
    paths: list[str]
    # The small top-level files, among them the manifest and the README.
    texts: dict[str, bytes]


class Archive:
    """The files of an upload, less one wrapping folder and what tools leave lying around."""

    def __init__(self, file: IO[bytes], largest: int) -> None:
        self.largest = largest
        self._size = 0
        try:
            self.members = _unwrap(_checked(_members(file, largest)))
        except _DAMAGE as error:
            raise BadArchive(f"The archive is corrupt: {error}.") from None

    def inspect(self) -> Contents:
        """Read every byte. The digest depends on the files alone, not on how they were packed."""
        self._size, hashes, texts = 0, {}, {}
        for member in self.members:
            content, head = hashlib.sha256(), b""
            for chunk in self._chunks(member):
                content.update(chunk)
                head += chunk[: LARGEST_TEXT + 1 - len(head)]
            hashes[member.path] = f"{content.hexdigest()} {member.executable:d} {member.path}\n"
            if member.path.lower() in ("rollyard.toml", "pyproject.toml", "readme.md"):
                if len(head) > LARGEST_TEXT:
                    raise BadArchive(f"{member.path} is larger than {LARGEST_TEXT:,} bytes.")
                texts[member.path.lower()] = head
        digest = hashlib.sha256("".join(hashes[path] for path in sorted(hashes)).encode())
        return Contents(digest.hexdigest(), self._size, sorted(hashes), texts)

    def unpack(self, folder: Path) -> None:
        self._size = 0
        for member in self.members:
            path = folder / member.path
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.writelines(self._chunks(member))
            path.chmod(0o755 if member.executable else 0o644)

    def _chunks(self, member: Member) -> Iterator[bytes]:
        try:
            stream = member.open()
            while stream and (chunk := stream.read(1024 * 1024)):
                # Counted while reading, because the sizes that an archive declares may lie.
                self._size += len(chunk)
                if self._size > self.largest:
                    raise BadArchive(f"The archive unpacks to more than {self.largest:,} bytes.")
                yield chunk
        except _DAMAGE as error:
            raise BadArchive(f"The archive is corrupt at {member.path}: {error}.") from None


def _members(file: IO[bytes], largest: int) -> Iterator[Member]:
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    return _zip_members(file) if is_zip else _tar_members(file, largest)


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    archive = zipfile.ZipFile(file)
    _check_zip_end(file, len(archive.infolist()))
    for info in archive.infolist():
        name, mode = _zip_name(info), info.external_attr >> 16
        if name.endswith("/") or is_clutter(name):
            continue
        if info.flag_bits & 1:
            raise BadArchive(f"{name} is encrypted. Make the archive without a password.")
        if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
            raise _not_a_file(name)
        yield Member(name, bool(mode & 0o100), partial(archive.open, info))


def _check_zip_end(file: IO[bytes], found: int) -> None:
    """zipfile does not notice when a damaged entry swallows those after it."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 70_000))
    end = file.read().rpartition(b"PK\5\6")[2]
    if (declared := int.from_bytes(end[6:8], "little")) not in (found % 0x10000, 0xFFFF):
        raise zipfile.BadZipFile(f"it should have {declared} entries, and has {found}")


def _zip_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAMES:
        # Finder and Info-ZIP write UTF-8 without saying so.
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = info.filename
    return name.replace("\\", "/")


def _tar_members(file: IO[bytes], largest: int) -> Iterator[Member]:
    try:
        archive = tarfile.open(fileobj=file)  # noqa: SIM115 - the caller owns the file
    except tarfile.ReadError:
        raise BadArchive("The file is not a zip or tar archive, or it is corrupt.") from None
    for count, info in enumerate(archive):
        # Even to skip a member is to decompress it.
        if count > 2 * MOST_MEMBERS or info.offset_data + info.size > 2 * largest:
            raise BadArchive(f"The archive has too many members, or more than {largest:,} bytes.")
        if info.isdir() or is_clutter(info.name):
            continue
        if not info.isreg() or info.issparse():
            raise _not_a_file(info.name)
        yield Member(info.name, bool(info.mode & 0o100), partial(archive.extractfile, info))
    _check_tar_end(archive)


def _check_tar_end(archive: tarfile.TarFile) -> None:
    """tarfile takes a damaged header for the end, and stops short of the checksum."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    padding = archive.fileobj.read(LARGEST_PADDING + 1)
    if not 0 < len(padding) <= LARGEST_PADDING or any(padding):
        raise tarfile.ReadError("it does not end as a tar archive does")


def _not_a_file(name: str) -> BadArchive:
    return BadArchive(f"{name!r} is a link or a special file. Put a plain file in its place.")


def _checked(members: Iterator[Member]) -> list[Member]:
    files: dict[str, Member] = {}
    for member in members:
        path = _safe_path(member.path)
        if clash := files.get(path.casefold()):
            raise BadArchive(f"The archive holds both {clash.path!r} and {path!r}.")
        files[path.casefold()] = member._replace(path=path)
        if len(files) > MOST_MEMBERS:
            raise BadArchive(f"The archive holds more than {MOST_MEMBERS:,} files.")
    for folder in {str(parent) for path in files for parent in PurePosixPath(path).parents}:
        if folder in files:
            raise BadArchive(f"{files[folder].path!r} is both a file and a folder.")
    if not files:
        raise BadArchive("The archive holds no files.")
    return list(files.values())


def _safe_path(name: str) -> str:
    path = PurePosixPath(unicodedata.normalize("NFC", name))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:", name) or not path.parts:
        raise BadArchive(f"The path {name!r} leads outside the archive.")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise BadArchive(f"The path {name!r} has unprintable characters.")
    if len(name) > LONGEST_PATH or any(len(part.encode()) > LONGEST_NAME for part in path.parts):
        raise BadArchive(f"The path {name[:80]!r}… is too long.")
    return str(path)


def _unwrap(members: list[Member]) -> list[Member]:
    tops = {member.path.partition("/")[:2] for member in members}
    if len(tops) == 1 and tops.pop()[1]:
        return [member._replace(path=member.path.partition("/")[2]) for member in members]
    return members
