"""The members of a zip, made by any tool, and where its parts lie."""

import os
import stat
import struct
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from environments.archives.members import (
    LARGEST_DIRECTORY,
    MOST_ENTRIES,
    BadArchive,
    Member,
    not_a_file,
    too_many,
)

LOCAL, END = b"PK\3\4", b"PK\5\6"
ENCRYPTED, DESCRIPTOR, UTF8_NAMES = 0x1, 0x8, 0x800

_LOCAL = struct.Struct("<4s2xHH4xLLLHH")
_END = struct.Struct("<4s6xHLLH")
_END_64 = struct.Struct("<4s28xQQQ4s4xQ4x")  # With the locator that follows it.


class End(NamedTuple):
    """What the last records say about the directory."""

    position: int
    entries: int
    directory_size: int
    directory_offset: int
    # The bytes that follow, and how many of them it calls a comment.
    trailing: int
    comment_size: int


class LocalHeader(NamedTuple):
    """What stands before a member's data. Some tools believe it, and others the directory."""

    flags: int
    method: int
    crc: int
    packed_size: int
    size: int
    name: bytes
    extra: bytes
    data_offset: int


def members(file: IO[bytes], skip: Callable[[str], bool]) -> Iterator[Member]:
    archive = open_zip(file)
    _check_overlaps(file, archive)
    for info in archive.infolist():
        name = _name(info)
        if not name.endswith("/") and not skip(name):
            _check_readable(name, info)
            yield Member(name, bool(info.external_attr >> 16 & 0o100), partial(archive.open, info))


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    end = read_end(file)
    # Asked first, because zipfile reads the whole directory into memory.
    if end.entries > MOST_ENTRIES or end.directory_size > LARGEST_DIRECTORY:
        raise too_many()
    archive = zipfile.ZipFile(file)
    # zipfile does not notice when a damaged entry swallows those after it.
    if end.entries not in (found := len(archive.infolist()), found % 0x10000):
        raise zipfile.BadZipFile(f"it should have {end.entries} entries, and has {found}")
    if found > MOST_ENTRIES:
        raise too_many()
    return archive


def read_end(file: IO[bytes]) -> End:
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - 70_000))
    tail = file.read()
    if (at := tail.rfind(END, 0, len(tail) - _END.size + len(END))) < 0:
        raise zipfile.BadZipFile("its end is missing")
    _, entries, size, offset, comment_size = _END.unpack_from(tail, at)
    trailing = len(tail) - at - _END.size
    if tail.endswith(b"PK\6\7", 0, at - 16) and (at := at - _END_64.size) >= 0:
        signature, entries, size, offset, _, position = _END_64.unpack_from(tail, at)
        if (signature, position) != (b"PK\6\6", start + at):
            raise zipfile.BadZipFile("its ZIP64 end is not where it says")
    return End(start + at, entries, size, offset, trailing, comment_size)


def read_local_header(file: IO[bytes], info: zipfile.ZipInfo) -> LocalHeader:
    file.seek(info.header_offset)
    signature, flags, method, crc, packed_size, size, *lengths = _LOCAL.unpack(
        file.read(_LOCAL.size)
    )
    if signature != LOCAL:
        raise zipfile.BadZipFile(f"{info.filename[:200]!r} is not where the directory says")
    name, extra = map(file.read, lengths)
    return LocalHeader(flags, method, crc, packed_size, size, name, extra, file.tell())


def in_file_order(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return sorted(archive.infolist(), key=lambda info: info.header_offset)


def _check_overlaps(file: IO[bytes], archive: zipfile.ZipFile) -> None:
    """Members that share their bytes make the densest bombs."""
    reached = 0
    for info in in_file_order(archive):
        if info.header_offset < reached:
            raise BadArchive(f"{info.filename[:200]!r} overlaps another member.")
        reached = read_local_header(file, info).data_offset + info.compress_size
    if reached > archive.start_dir:
        raise BadArchive("The archive's last member overlaps its directory.")


def _check_readable(name: str, info: zipfile.ZipInfo) -> None:
    if info.flag_bits & ENCRYPTED:
        raise BadArchive(f"{name[:200]!r} is encrypted.", "Make the archive without a password.")
    # zipfile expands the other methods with no bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadArchive(
            f"{name[:200]!r} is compressed by method {info.compress_type}.",
            "Make the archive with Deflate, the usual method, or with no compression.",
        )
    if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
        raise not_a_file(name)


def _name(info: zipfile.ZipInfo) -> str:
    name = info.orig_filename  # The other is cut short at a NUL.
    if not info.flag_bits & UTF8_NAMES:
        # Finder and Info-ZIP write UTF-8 without saying so.
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = info.orig_filename
    return name.replace("\\", "/")
