"""What differs between two packs of files. difflib can be made slow, so offload this."""

import difflib
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from environments import offloading
from environments.contents import packs, previews
from environments.contents.packs import Entry

MOST_FILES = 500
LARGEST_FILE = 1024 * 1024
LONGEST_DIFF = 200_000
LONGEST_IN_ALL = 500_000
SECONDS_A_FILE = 1
SECONDS_IN_ALL = 5

Status = Literal["added", "removed", "changed"]

_LINE = re.compile(r".*\n|.+")  # splitlines would also break at a form feed.
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class FileChange(Struct):
    path: str
    status: Status
    diff: str = ""
    added: int = 0
    removed: int = 0
    # What the diff does not show.
    note: str = ""


class FileChanges(NamedTuple):
    listed: list[FileChange]
    left_out: int


class Line(NamedTuple):
    kind: Literal["hunk", "added", "removed", "same"]
    before: int | None
    after: int | None
    text: str


class _Side(NamedTuple):
    folder: Path
    entry: Entry | None


class _NoDiff(Exception):
    pass


def between(before: Path, after: Path) -> FileChanges:
    old, new = packs.entries(before), packs.entries(after)
    paths = [p for p in sorted(old | new) if _identity(old.get(p)) != _identity(new.get(p))]
    room, deadline = LONGEST_IN_ALL, time.process_time() + SECONDS_IN_ALL
    listed = []
    for path in paths[:MOST_FILES]:
        change = FileChange(path, status(path in old, path in new))
        if room > 0 and time.process_time() < deadline:
            _describe(change, _Side(before, old.get(path)), _Side(after, new.get(path)))
        else:
            change.note = "Too much else changed to show this too."
        room -= _cost(change.diff)
        listed.append(change)
    return FileChanges(listed, len(paths) - len(listed))


def status(was: bool, remains: bool) -> Status:
    return "changed" if was and remains else "removed" if was else "added"


def unified(before: str, after: str) -> str:
    """The hunks alone, as `patch` reads them."""
    lines = list(difflib.unified_diff(_LINE.findall(before), _LINE.findall(after)))[2:]
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def numbered(diff: str) -> Iterator[Line]:
    before = after = 0
    for line in diff.split("\n")[:-1]:
        if hunk := _HUNK.match(line):
            before, after = int(hunk[1]) - 1, int(hunk[2]) - 1
        match line[0]:
            case "+":
                yield Line("added", None, after := after + 1, line)
            case "-":
                yield Line("removed", before := before + 1, None, line)
            case " ":
                yield Line("same", before := before + 1, after := after + 1, line)
            case _:
                yield Line("hunk", None, None, line)


def _cost(diff: str) -> int:
    """In characters. On a page, even an empty line has its markup."""
    return len(diff) + 50 * diff.count("\n")


def _identity(entry: Entry | None) -> tuple[str, bool] | None:
    return (entry.sha256, entry.executable) if entry else None


def _describe(change: FileChange, old: _Side, new: _Side) -> None:
    if old.entry and new.entry and old.entry.executable != new.entry.executable:
        change.note = "Now executable." if new.entry.executable else "No longer executable."
        if old.entry.sha256 == new.entry.sha256:
            return
    try:
        change.diff = _diff(old, new)
    except _NoDiff as reason:
        change.note = f"{change.note} {reason}".strip()
    change.added, change.removed = change.diff.count("\n+"), change.diff.count("\n-")


def _diff(old: _Side, new: _Side) -> str:
    try:
        with offloading.time_limit(SECONDS_A_FILE):
            diff = unified(_text(old), _text(new))
    except offloading.TooSlow:
        raise _NoDiff("Comparing it took too long.") from None
    if _cost(diff) > LONGEST_DIFF:
        raise _NoDiff("Too much of it changed to show.")
    if not diff:
        both = old.entry and new.entry
        raise _NoDiff("Its encoding or line endings changed." if both else "It is empty.")
    return diff


def _text(side: _Side) -> str:
    if side.entry is None:
        return ""
    if side.entry.size > LARGEST_FILE:
        raise _NoDiff("It is too large to compare.")
    if (text := previews.as_text(packs.head(side.folder, side.entry, LARGEST_FILE))) is None:
        raise _NoDiff("It is binary.")
    return text
