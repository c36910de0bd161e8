"""An attempt's folder and devices. Each is a file lock, which lasts as long as its last process."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from django.conf import settings

# Every process of an attempt has its folder in this variable.
MARK = "ROLLYARD_WORK_FOLDER"
REST_SECONDS = 0.05


class Workplace:
    def __init__(self, folder: Path, lock: int) -> None:
        self.folder, self.locks = folder, [lock]

    def take(self, devices: Iterable[str], wait: Callable[[], None]) -> None:
        """The queue may give them out again while a dead worker's processes are still ending."""
        (folder := settings.RUN_DIR / "devices").mkdir(exist_ok=True)
        for device in sorted(devices):
            self.locks.append(
                lock := os.open(folder / quote(device, ""), os.O_CREAT | os.O_RDONLY, 0o600)
            )
            while not _try_lock(lock):
                wait()
        sweep()


@contextlib.contextmanager
def opened() -> Iterator[Workplace]:
    with _alone():
        folder = Path(tempfile.mkdtemp(prefix="", dir=_root()))
        place = Workplace(folder, os.open(folder, os.O_RDONLY))
        _try_lock(place.locks[0])
    try:
        yield place
    finally:
        clear(folder)
        for lock in place.locks:
            os.close(lock)


def sweep() -> None:
    """Clear up after workers that died."""
    with _alone():
        left = [folder for folder in _root().iterdir() if not _is_held(folder)]
    for folder in left:
        clear(folder)


def clear(folder: Path) -> None:
    kill_strays(folder)
    shutil.rmtree(folder, ignore_errors=True)


def kill_strays(folder: Path) -> None:
    """There are some only if their keeper was killed."""
    while strays := list(_marked(folder)):
        for pid in strays:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(REST_SECONDS)


def _marked(folder: Path) -> Iterator[int]:
    mark = os.fsencode(f"{MARK}={folder}")
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                yield int(process.name)


def _root() -> Path:
    """Not among the scratch files, which a node's start removes: a folder leads to its strays."""
    return Path(settings.DATA_DIR, "training")


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    """Or a sweep could find a new folder before its lock is taken."""
    _root().mkdir(exist_ok=True)
    lock = os.open(_root(), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _is_held(folder: Path) -> bool:
    try:
        lock = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _try_lock(lock)
    finally:
        os.close(lock)


def _try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
