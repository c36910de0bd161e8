"""Refuse a zip that two installers could unpack differently. For wheels, which go out as they came.

pip reads a zip's directory, and uv streams it from the front.
"""

import struct
import zipfile
from collections.abc import Iterator
from typing import IO

from environments.archives import zips
from environments.archives.members import BadArchive, damage_reported, safe_path

ZIP64, UNICODE_PATH = 0x0001, 0x7075
LARGEST_EXTRA = 1024
_IN_ZIP64 = 0xFFFFFFFF


def check(file: IO[bytes]) -> None:
    with damage_reported():
        end, archive = zips.read_end(file), zips.open_zip(file)
        _check_end(end, archive)
        reached = 0
        for info in zips.in_file_order(archive):
            if info.header_offset != reached:
                raise _ambiguous(f"has stray data before {info.filename[:200]!r}")
            local = zips.read_local_header(file, info)
            _check_entry(info)
            _check_agreement(info, local)
            reached = local.data_offset + info.compress_size
    if reached != end.directory_offset:
        raise _ambiguous("has stray data before its directory")


def _check_end(end: zips.End, archive: zipfile.ZipFile) -> None:
    if end.comment_size or any(info.comment for info in archive.infolist()):
        raise _ambiguous("has a comment")
    if end.trailing:
        raise _ambiguous("has data after its end")
    if end.directory_offset + end.directory_size != end.position:
        raise _ambiguous("has data before its start, or after its directory")
    if len(set(names := archive.namelist())) != len(names):
        raise _ambiguous("lists a name twice")


def _check_entry(info: zipfile.ZipInfo) -> None:
    name = info.orig_filename
    if safe_path(name) != name.removesuffix("/") or not name.isprintable():
        raise _ambiguous(f"has the oddly spelt path {name!r}")
    if not name.isascii() and not info.flag_bits & zips.UTF8_NAMES:
        raise _ambiguous(f"does not say how {name!r} is encoded")
    if info.flag_bits & zips.DESCRIPTOR:
        raise _ambiguous(f"has a data descriptor for {name!r}")
    if info.is_dir() and info.file_size:
        raise _ambiguous(f"has data in the folder {name!r}")


def _check_agreement(info: zipfile.ZipInfo, local: zips.LocalHeader) -> None:
    name = info.orig_filename.encode()
    _extras(info.extra, name)
    large = _extras(local.extra, name).get(ZIP64, b"")
    sizes = local.size, local.packed_size
    if _IN_ZIP64 in sizes:
        sizes = struct.unpack_from("<QQ", large)
    listed = name, info.flag_bits, info.compress_type, info.CRC, info.file_size, info.compress_size
    if (local.name, local.flags, local.method, local.crc, *sizes) != listed:
        raise _ambiguous(f"describes {info.filename!r} in two ways")


def _extras(extra: bytes, name: bytes) -> dict[int, bytes]:
    """The extra fields that override a member's sizes or its name."""
    found: dict[int, bytes] = {}
    for kind, data in _fields(extra):
        if kind in found:
            raise _ambiguous(f"repeats an extra field of {name.decode()!r}")
        if kind == UNICODE_PATH and data[5:] != name:
            raise _ambiguous(f"gives {name.decode()!r} a second name")
        if kind in (ZIP64, UNICODE_PATH):
            found[kind] = data
    return found


def _fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    if len(extra) > LARGEST_EXTRA:
        raise _ambiguous("has more extra fields than any build tool writes")
    at = 0
    while at < len(extra):
        kind, length = struct.unpack_from("<HH", extra, at)
        at += 4 + length
        yield kind, extra[at - length : at]


def _ambiguous(what: str) -> BadArchive:
    return BadArchive(
        f"The wheel's zip {what}, so installers could read it differently.",
        "Upload it as its build tool made it.",
    )
