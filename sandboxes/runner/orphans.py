"""An episode is pid 1, so it inherits what a shell leaves running in the background."""

import contextlib
import gc
import os
from pathlib import Path

TOLERATED = 8


def reap() -> None:
    """Clear away dead orphans, which count toward the episode's limit on processes.

    The author's own children look the same, and their exit status may be a test's verdict. So
    this waits until several have gathered, and spares any that an object still names as its `pid`.
    """
    try:
        if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            return
    except ChildProcessError:
        return
    dead = {int(entry.name) for entry in Path("/proc").glob("[0-9]*") if _is_dead_child(entry)}
    if len(dead) > TOLERATED:
        for pid in dead - _claimed():
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def _is_dead_child(entry: Path) -> bool:
    try:
        return (entry / "stat").read_bytes().rpartition(b")")[2].split()[:2] == [b"Z", b"1"]
    except OSError:
        return False


def _claimed() -> set[int]:
    pids = (_own_pid(found) for found in gc.get_objects())
    return {pid for pid in pids if isinstance(pid, int)}


def _own_pid(found: object) -> object:
    try:
        return object.__getattribute__(found, "__dict__").get("pid")
    except Exception:
        return None
