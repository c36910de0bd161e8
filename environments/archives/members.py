"""What zip and tar archives have in common: members, their paths, and how large they may grow."""

import contextlib
import itertools
import lzma
import re
import struct
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

from rollyard._packing import HIGHEST_RATIO, RATIO_APPLIES_ABOVE

MOST_MEMBERS = 100_000
# Folders and clutter are no members, yet each takes time to pass over.
MOST_ENTRIES = 2 * MOST_MEMBERS
LARGEST_DIRECTORY = 32 * 1024 * 1024
LONGEST_PATH = 1000
LONGEST_NAME = 255

_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, OverflowError, ValueError, NotImplementedError),
)


class BadArchive(Exception):
    def __init__(self, reason: str, hint: str = "") -> None:
        super().__init__(reason)
        self.hint = hint


class Member(NamedTuple):
    path: str
    executable: bool
    open: Callable[[], IO[bytes]]


class Limit(NamedTuple):
    """How far an archive of `packed` bytes may expand."""

    largest: int
    packed: int

    def check(self, size: int) -> None:
        if size > self.largest:
            raise BadArchive(f"The archive unpacks to more than {self.largest:,} bytes.")
        if size > max(RATIO_APPLIES_ABOVE, HIGHEST_RATIO * self.packed):
            raise BadArchive(
                f"The archive unpacks to over {HIGHEST_RATIO} times its size, as a zip bomb does.",
                "Run `rollyard publish` on the folder, or pack it without compression (`zip -0`, "
                "`tar -cf`). In a wheel or an sdist, gzip the large data files.",
            )


@contextlib.contextmanager
def damage_reported(where: str = "") -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadArchive(f"The archive is corrupt{where and f' at {where}'}: {error}.") from None


def too_many() -> BadArchive:
    return BadArchive(f"The archive holds too many files. It may hold {MOST_MEMBERS:,}.")


def not_a_file(name: str) -> BadArchive:
    return BadArchive(
        f"{name[:200]!r} is a link or a special file.", "Put a plain file in its place."
    )


def checked(members: Iterable[Member]) -> list[Member]:
    """The members, if all can be unpacked side by side on any file system."""
    files: dict[str, Member] = {}
    for member in members:
        path = safe_path(member.path)
        # With NUL between its parts, a path sorts just before those inside it.
        key = path.casefold().replace("/", "\0")
        if clash := files.get(key):
            raise BadArchive(f"The archive holds both {clash.path!r} and {path!r}.")
        files[key] = member._replace(path=path)
        if len(files) > MOST_MEMBERS:
            raise too_many()
    for key, following in itertools.pairwise(sorted(files)):
        if following.startswith(f"{key}\0"):
            raise BadArchive(f"{files[key].path!r} is both a file and a folder.")
    if not files:
        raise BadArchive("The archive holds no files.")
    return list(files.values())


def safe_path(name: str) -> str:
    if len(name) > LONGEST_PATH:
        raise _too_long(name)
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise BadArchive(f"The path {name!r} has unprintable characters.")
    if "\\" in name:
        raise BadArchive(f"The path {name!r} has a backslash.")
    spelt = unicodedata.normalize("NFC", name).split("/")
    parts = [part for part in spelt if part not in ("", ".")]
    path = "/".join(parts)
    if not parts or ".." in parts or name.startswith("/") or re.match(r"[A-Za-z]:", path):
        raise BadArchive(f"The path {name!r} leads outside the archive.")
    if len(max(path.encode().split(b"/"), key=len)) > LONGEST_NAME:
        raise _too_long(name)
    return path


def _too_long(name: str) -> BadArchive:
    return BadArchive(f"The path {name[:80]!r}… is too long.")
