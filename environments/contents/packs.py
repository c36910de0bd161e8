"""A release's files packed afresh: one plain zip, and a list of where each file lies in it.

The upload itself is never served. It may hold `.env` and `.git`, which are no part of the
release, and a file in a compressed tar is reached only by reading all those before it.
"""

import hashlib
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from environments.archives import Archive, Member

CHUNK = 256 * 1024
WRAPPER = "package"  # The hub removes one wrapping folder, which must not be one of the author's.
ZIP, LIST = "files.zip", "files.json"


class Entry(NamedTuple):
    path: str
    size: int
    sha256: str
    executable: bool
    offset: int


def write(upload: Path, largest: int, folder: Path) -> None:
    with (
        upload.open("rb") as source,
        (folder / ZIP).open("wb") as target,
        zipfile.ZipFile(target, "w") as packed,
    ):
        added = [_add(member, packed, target) for member in Archive(source, largest).members]
    (folder / LIST).write_bytes(msgspec.json.encode(sorted(added)))


def entries(folder: Path) -> dict[str, Entry]:
    listed = msgspec.json.decode((folder / LIST).read_bytes(), type=list[Entry])
    return {entry.path: entry for entry in listed}


def chunks(folder: Path, entry: Entry) -> Iterator[bytes]:
    """Without `zipfile`, which would first read the name of every other file."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    with (folder / ZIP).open("rb") as file:
        file.seek(entry.offset)
        while not inflater.eof and (packed := inflater.unconsumed_tail or file.read(CHUNK)):
            yield inflater.decompress(packed, CHUNK)


def head(folder: Path, entry: Entry, size: int) -> bytes:
    content = b""
    for chunk in chunks(folder, entry):
        if len(content := content + chunk) >= size:
            break
    return content[:size]


def whole(folder: Path) -> Iterator[bytes]:
    with (folder / ZIP).open("rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk


def _add(member: Member, packed: zipfile.ZipFile, target: IO[bytes]) -> Entry:
    info = zipfile.ZipInfo(f"{WRAPPER}/{member.path}")
    info.compress_type = zipfile.ZIP_DEFLATED
    info.external_attr = (stat.S_IFREG | (0o755 if member.executable else 0o644)) << 16
    content = hashlib.sha256()
    with member.open() as source, packed.open(info, "w", force_zip64=True) as file:
        offset = target.tell()
        while chunk := source.read(CHUNK):
            content.update(chunk)
            file.write(chunk)
    return Entry(member.path, info.file_size, content.hexdigest(), member.executable, offset)
