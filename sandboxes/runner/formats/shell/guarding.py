"""Keep the process that runs commands alive and unread, though they run as the same user."""

import contextlib
import os
import sys
from collections.abc import Iterator

from ... import linux, seccomp

# When memory runs out, the kernel kills whoever has the most of it, plus this share of the limit.
OWN_SHARE, COMMANDS_SHARE = b"300", b"1000"


class Guard:
    def __init__(self) -> None:
        self._score: int | None = None
        with contextlib.suppress(OSError):
            self._score = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        self._weigh(OWN_SHARE)
        if sys.platform == "linux":
            linux.keep_private()
        if os.getpid() == 1:
            seccomp.shield_limits()

    @contextlib.contextmanager
    def exposing_children(self) -> Iterator[None]:
        self._weigh(COMMANDS_SHARE)
        try:
            yield
        finally:
            self._weigh(OWN_SHARE)

    def _weigh(self, share: bytes) -> None:
        if self._score is not None:
            with contextlib.suppress(OSError):
                os.write(self._score, share)
