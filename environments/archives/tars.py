"""The members of a tar archive.

tarfile parses each plain header. Walking them is done here, because it reads an extended header of
any size into memory, searches it in quadratic time, and takes a damaged header for the end.
"""

import bz2
import gzip
import io
import lzma
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from tarfile import BLOCKSIZE, TarInfo
from typing import IO, Any, cast

from environments.archives.members import (
    LARGEST_DIRECTORY,
    MOST_ENTRIES,
    BadArchive,
    Limit,
    Member,
    not_a_file,
    too_many,
)

LARGEST_HEADER = 64 * 1024
MOST_RECORDS = 100
LARGEST_PADDING = 1024 * 1024

_CODECS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_EXTENDED = {
    *(tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE),
    *(tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK),
}


def members(file: IO[bytes], skip: Callable[[str], bool], limit: Limit) -> Iterator[Member]:
    stream, passed = _decompressed(file), 0
    for count, info in enumerate(_entries(stream)):
        if count > MOST_ENTRIES:
            raise too_many()
        # Even to skip clutter is to decompress it. It may weigh as much again as the files.
        limit.check((passed := passed + info.size) // 2)
        if info.isdir() or skip(info.name):
            continue
        if not info.isreg() or info.type == tarfile.GNUTYPE_SPARSE:
            raise not_a_file(info.name)
        yield Member(info.name, bool(info.mode & 0o100), partial(_open, stream, info))


def begins_as_tar(file: IO[bytes]) -> bool:
    file.seek(0)
    try:
        _parse_header(file.read(BLOCKSIZE))
    except tarfile.HeaderError:
        return False
    return True


def _decompressed(file: IO[bytes]) -> IO[bytes]:
    if begins_as_tar(file):
        return file
    for signature, codec in _CODECS.items():
        file.seek(0)
        if file.read(len(signature)) == signature:
            file.seek(0)
            if begins_as_tar(stream := codec(file)):
                return cast(IO[bytes], stream)
    raise BadArchive(
        "The file is not a zip or tar archive, or it is corrupt.",
        "Publish the package's folder, or a zip of it.",
    )


def _entries(stream: IO[bytes]) -> Iterator[TarInfo]:
    """Each header, with what the extended ones before it say."""
    offset = extended_bytes = 0
    records: dict[bytes, bytes] = {}
    while (info := _header_at(stream, offset)) is not None:
        if info.type in _EXTENDED:
            # Tools disagree on which of two wins.
            if records.keys() & (more := _records(stream, info)).keys():
                raise tarfile.ReadError("two extended headers describe one member")
            if (extended_bytes := extended_bytes + max(info.size, 64)) > LARGEST_DIRECTORY:
                raise too_many()
            records |= more
        else:
            yield _amended(info, records)
            records = {}
        offset = info.offset_data + info.size + -info.size % BLOCKSIZE
    _check_end(stream)


def _header_at(stream: IO[bytes], offset: int) -> TarInfo | None:
    stream.seek(offset)
    if (block := stream.read(BLOCKSIZE)) == bytes(BLOCKSIZE):
        return None
    info = _parse_header(block)
    if info.size < 0:
        raise tarfile.ReadError("a member has a negative size")
    info.offset_data = offset + BLOCKSIZE
    return info


def _parse_header(block: bytes) -> TarInfo:
    return TarInfo.frombuf(block, "utf-8", "surrogateescape")


def _records(stream: IO[bytes], info: TarInfo) -> dict[bytes, bytes]:
    if info.size > LARGEST_HEADER:
        raise BadArchive(f"An extended header of the archive is over {LARGEST_HEADER:,} bytes.")
    content = stream.read(info.size)
    if info.type in (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK):
        key = b"path" if info.type == tarfile.GNUTYPE_LONGNAME else b"linkpath"
        return {key: content.partition(b"\0")[0]}
    records = {
        key: value
        for key, value in _pax_records(content)
        if key in (b"path", b"size") or key.startswith(b"GNU.sparse.")
    }
    if records and info.type == tarfile.XGLTYPE:
        raise tarfile.ReadError("a global header gives every member a path or a size")
    return records


def _pax_records(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is "LENGTH key=value\\n", and its length counts itself."""
    for _ in range(MOST_RECORDS):
        if not content:
            return
        digits = content[:8].partition(b" ")[0]
        if not digits.isdigit() or not len(digits) < int(digits) <= len(content):
            break
        key, _, value = content[len(digits) + 1 : int(digits) - 1].partition(b"=")
        yield key, value
        content = content[int(digits) :]
    raise tarfile.ReadError("an extended header is malformed")


def _amended(info: TarInfo, records: dict[bytes, bytes]) -> TarInfo:
    if b"path" in records:
        info.name = records[b"path"].decode(errors="surrogateescape")
    if b"size" in records:
        if not records[b"size"].isdigit():
            raise tarfile.ReadError("an extended header's size is not a number")
        info.size = int(records[b"size"])
    if any(key.startswith(b"GNU.sparse.") for key in records):
        raise not_a_file(info.name)
    if info.isdir() or info.islnk() or info.issym():
        info.size = 0  # No data follows these, whatever they say.
    return info


def _check_end(stream: IO[bytes]) -> None:
    """Reading to the very end also has the decompressor verify its checksum."""
    padding = stream.read(LARGEST_PADDING + 1)
    if len(padding) > LARGEST_PADDING or padding.strip(b"\0"):
        raise tarfile.ReadError("it does not end as a tar archive does")


def _open(stream: IO[bytes], info: TarInfo) -> IO[bytes]:
    return io.BufferedReader(_Section(stream, info.offset_data, info.size))


class _Section(io.RawIOBase):
    def __init__(self, stream: IO[bytes], offset: int, size: int) -> None:
        self._stream, self._offset, self._end = stream, offset, offset + size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._offset)
        data = self._stream.read(min(len(buffer), self._end - self._offset))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
