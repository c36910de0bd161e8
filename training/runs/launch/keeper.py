"""`python keeper.py SECONDS COMMAND...` runs a command, and lets nothing that it starts outlive it.

torchrun and vLLM start sessions of their own, so no process group holds them all. Orphans are
given to this process instead. It ends them when the command ends, when its standard input closes,
or when that has been silent for SECONDS. It needs only the standard library.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

# Its exit status when the command was not at fault. A signal gives 128 more than its number.
INTERRUPTED = 113
GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def keep(command: list[str], silence: float) -> int:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "Orphans cannot be adopted")
    signals = _signals()
    child = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=_go_before_the_hub
    )
    try:
        return _wait(child, signals, silence)
    finally:
        child.terminate()  # So that it can free its shared memory.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        _kill_descendants()


def _signals() -> int:
    """A descriptor from which the signals that arrive can be read."""
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writer)
    for number in signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, lambda *_: None)
    return reader


def _go_before_the_hub() -> None:
    """When the machine runs out of memory."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _wait(child: subprocess.Popen[bytes], signals: int, silence: float) -> int:
    deadline = time.monotonic() + silence
    while (status := child.poll()) is None:
        ready, _, _ = select.select([0, signals], [], [], max(0, deadline - time.monotonic()))
        if not ready or (signals in ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            return INTERRUPTED
        if 0 in ready:
            if not os.read(0, 4096):
                return INTERRUPTED
            deadline = time.monotonic() + silence
    return status if status >= 0 else 128 - status


def _kill_descendants() -> None:
    """A generation at a time. No other process can take a child's id before it is waited for."""
    with contextlib.suppress(ChildProcessError):
        while True:
            for pid in _children():
                os.kill(pid, signal.SIGKILL)
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.02)


def _children() -> Iterator[int]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            after_name = (process / "stat").read_bytes().rpartition(b")")[2]
            if int(after_name.split()[1]) == os.getpid():
                yield int(process.name)


if __name__ == "__main__":
    sys.exit(keep(sys.argv[2:], float(sys.argv[1])))
