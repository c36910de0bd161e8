"""What an import can leave behind that forks would lose or share."""

import fcntl
import os
import stat
import threading
from pathlib import Path


def open_descriptors() -> set[int]:
    listed = {int(entry.name) for entry in Path("/dev/fd").iterdir()}
    return {fd for fd in listed if _is_open(fd)}  # Not the one that did the listing.


def obstacle(before: set[int]) -> str | None:
    """Say why this process must not be forked, given the descriptors it had before the import."""
    if threads := [t.name for t in threading.enumerate() if t is not threading.main_thread()]:
        return f"it starts a thread ({threads[0]})"
    for fd in open_descriptors() - before:
        if not stat.S_ISCHR(os.fstat(fd).st_mode) and not _is_read_only_file(fd):
            return f"it keeps {Path(f'/dev/fd/{fd}').resolve().name} open"
    if _has_children():
        return "it starts another process"
    maps = Path("/proc/self/maps")
    if maps.exists() and " rw-s " in maps.read_text():
        return "it maps shared memory"
    return None


def files_being_read(before: set[int]) -> list[int]:
    return [fd for fd in open_descriptors() - before if _is_read_only_file(fd)]


def reopen(fd: int) -> None:
    """Give this process its own position in a file, which a fork would share with its siblings."""
    fresh = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)
    os.lseek(fresh, os.lseek(fd, 0, os.SEEK_CUR), os.SEEK_SET)
    os.dup2(fresh, fd, inheritable=False)
    os.close(fresh)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _is_open(fd: int) -> bool:
    try:
        os.fstat(fd)
    except OSError:
        return False
    return True


def _is_read_only_file(fd: int) -> bool:
    read_only = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
    return read_only and stat.S_ISREG(os.fstat(fd).st_mode) and Path("/proc/self/fd").exists()
