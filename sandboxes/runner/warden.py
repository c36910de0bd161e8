"""Tie a sandbox's life to whoever started it."""

import os
import signal
from typing import NoReturn


def stand_guard() -> None:
    """Fork, and return only in the child.

    The parent never runs an author's code. It exits when the child does, or when the hub's end of
    standard input closes, which even `kill -9` cannot prevent. As the sandbox's pid 1 it takes
    every other process with it.
    """
    if child := os.fork():
        _guard(child)
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)


def _guard(child: int) -> NoReturn:
    def reap(*_: object) -> None:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                os._exit(code if code >= 0 else 128 - code)

    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    signal.signal(signal.SIGCHLD, reap)
    reap()
    while os.read(0, 1024):
        pass
    os.kill(child, signal.SIGTERM)  # For where there is no pid namespace to do it.
    os._exit(128 + signal.SIGTERM)
