"""Hash, read and unpack an archive's members, counting every byte."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from environments.archives import tars, zips
from environments.archives.members import BadArchive, Limit, Member, checked, damage_reported
from rollyard._packing import is_clutter

LARGEST_TEXT = 1024 * 1024
CHUNK = 1024 * 1024
_TEXTS = ("rollyard.toml", "pyproject.toml", "readme.md")


@dataclass
class Contents:
    digest: str
    size: int
    # Each file's SHA-256, by its path.
    hashes: dict[str, str]
    # The small top-level files, among them the manifest and the README.
    texts: dict[str, bytes]

    @property
    def paths(self) -> list[str]:
        return sorted(self.hashes)


class Archive:
    """The files of an upload, less one wrapping folder and what tools leave lying around.

    A `verbatim` one keeps both, as pip would.
    """

    def __init__(self, file: IO[bytes], largest: int, *, verbatim: bool = False) -> None:
        self._limit = Limit(largest, packed=file.seek(0, os.SEEK_END))
        self._size = 0
        with damage_reported():
            members = checked(_members(file, self._limit, verbatim))
        self.members = members if verbatim else _unwrap(members)

    def inspect(self) -> Contents:
        """Read every byte. The digest depends on the files alone, not on how they were packed."""
        self._size, hashes, texts = 0, {}, {}
        for member in self.members:
            chunks = self.chunks(member)
            if member.path.lower() in _TEXTS:
                texts[member.path.lower()] = text = _joined(member, chunks, LARGEST_TEXT)
                chunks = iter([text])
            content = hashlib.sha256()
            for chunk in chunks:
                content.update(chunk)
            hashes[member.path] = content.hexdigest()
        lines = (f"{hashes[m.path]} {m.executable:d} {m.path}\n" for m in sorted(self.members))
        digest = hashlib.sha256("".join(lines).encode()).hexdigest()
        return Contents(digest, self._size, hashes, texts)

    def read(self, path: str, largest: int = LARGEST_TEXT) -> bytes:
        for member in self.members:
            if member.path == path:
                self._size = 0
                return _joined(member, self.chunks(member), largest)
        raise BadArchive(f"The archive has no {path}.")

    def head(self, member: Member, most: int) -> bytes:
        with damage_reported(member.path), member.open() as stream:
            return stream.read(most)

    def unpack(self, folder: Path) -> None:
        self._size = 0
        for member in self.members:
            path = folder / member.path
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.writelines(self.chunks(member))
            path.chmod(0o755 if member.executable else 0o644)

    def chunks(self, member: Member) -> Iterator[bytes]:
        """Large ones: decompressing and hashing release the GIL, and the loop around them not."""
        with damage_reported(member.path), member.open() as stream:
            while chunk := stream.read(CHUNK):
                # Counted while reading, because the sizes that an archive declares may lie.
                self._size += len(chunk)
                self._limit.check(self._size)
                yield chunk


def _members(file: IO[bytes], limit: Limit, verbatim: bool) -> Iterator[Member]:
    def skip(path: str) -> bool:
        return not verbatim and is_clutter(path)

    file.seek(0)
    if file.read(4) not in (zips.LOCAL, zips.END):
        return tars.members(file, skip, limit)
    if tars.begins_as_tar(file):
        raise BadArchive("The file is both a zip and a tar archive.")
    return zips.members(file, skip)


def _joined(member: Member, chunks: Iterator[bytes], largest: int) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > largest:
            raise BadArchive(f"{member.path} is larger than {largest:,} bytes.")
    return bytes(content)


def _unwrap(members: list[Member]) -> list[Member]:
    tops = {member.path.partition("/")[:2] for member in members}
    if len(tops) == 1 and tops.pop()[1]:
        return [member._replace(path=member.path.partition("/")[2]) for member in members]
    return members
