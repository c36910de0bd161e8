"""What is in the folders that a world keeps."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..orders import APP, TMP

FOLDERS = (Path(APP), Path(TMP))

# What its owner needs in order to read each kind of file. Sockets are left out.
_NEEDS = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400, stat.S_IFLNK: 0, stat.S_IFIFO: 0}


class Mark(NamedTuple):
    """Differs once a file has changed, since no program can set `changed`."""

    mode: int
    size: int
    modified: int
    changed: int


Survey = dict[Path, Mark]


def survey() -> Survey:
    return {
        path: Mark(found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        for path, found in _walk()
        if path not in FOLDERS
    }


def unlock() -> dict[Path, int]:
    """Make everything readable, and return the modes that this replaced."""
    modes = {}
    for path, found in _walk():
        if ~found.st_mode & (needed := _NEEDS[stat.S_IFMT(found.st_mode)]):
            modes[path] = stat.S_IMODE(found.st_mode)
            path.chmod(modes[path] | needed)
    return modes


def _walk() -> Iterator[tuple[Path, os.stat_result]]:
    """Each folder is yielded before it is opened, and no link is followed."""
    waiting = list(FOLDERS)
    while waiting:
        found = (path := waiting.pop()).lstat()
        if stat.S_IFMT(found.st_mode) in _NEEDS:
            yield path, found
        if stat.S_ISDIR(found.st_mode):
            waiting += path.iterdir()
