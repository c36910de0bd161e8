"""The shaping function's own process, as the probe sees it.

A policy needs no reward until it is updated, so steps go over in batches. The function gets
pickles, and only JSON comes back.
"""

import contextlib
import json
import math
import os
import pickle
import re
import signal
import socket
import tempfile
from typing import Self

from .. import wire
from ..formats.frameworks.gymnasium.bonuses import FILE, LARGEST_BONUS, BadFunction, Step
from ..wire import Json
from . import booth

BATCH = 1024
LONGEST_REPLY = 1024 * 1024
_DUMPED_LINE = re.compile(rf'File "{FILE}", line (\d+)'.encode())
_TOO_SLOW = "It loops for ever, or is too slow."
_DEATHS: dict[int, str] = {
    -signal.SIGPROF: f"was still running after {booth.CPU_SECONDS} CPU seconds. {_TOO_SLOW}",
    -signal.SIGALRM: f"was still waiting after {booth.SECONDS} seconds.",
    -signal.SIGKILL: "was killed, for its memory or its time.",
}


class Relayed(BadFunction):
    def __init__(self, detail: str) -> None:
        Exception.__init__(self, detail[:1000])


class Payer:
    """With no code, every bonus is 0."""

    def __init__(self, code: str | None) -> None:
        self.code, self.pid = code, 0
        # The fields that it asked `info` for in vain, each with its line.
        self.missed: dict[str, int] = {}

    def __enter__(self) -> Self:
        if self.code is None:
            return self
        self.dump = tempfile.TemporaryFile()
        self.connection, theirs = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            booth.serve(self.code, theirs, self.dump.fileno())
        theirs.close()
        self.connection.settimeout(booth.SECONDS + 5)
        self.replies = self.connection.makefile("rb")
        return self

    def __exit__(self, *_: object) -> None:
        if self.pid:
            self._end()

    def pay(self, steps: list[tuple[int, Step]], *, watch: bool = False) -> list[float]:
        """The bonus for each step, which comes with the number of its episode."""
        if self.code is None:
            return [0.0] * len(steps)
        batches = (steps[at : at + BATCH] for at in range(0, len(steps), BATCH))
        return [bonus for batch in batches for bonus in self._pay(batch, watch)]

    def forget(self, episodes: list[int]) -> None:
        if self.code is not None and episodes:
            self._ask({"forget": episodes})

    def _pay(self, steps: list[tuple[int, Step]], watch: bool) -> list[float]:
        # A named tuple takes three times as long to pickle.
        plain = [(number, *step) for number, step in steps]
        paid: list[float] = self._ask({"steps": plain, "watch": watch}).get("bonuses", [])
        if len(paid) != len(steps) or not all(map(_is_bonus, paid)):
            raise BadFunction("interfered with the probe.")
        return paid

    def _ask(self, request: Json) -> Json:
        with contextlib.suppress(OSError):  # What it said before it went can still be read.
            self.connection.sendall(wire.frame(pickle.dumps(request, pickle.HIGHEST_PROTOCOL)))
        try:
            reply = dict(json.loads(self.replies.readline(LONGEST_REPLY)))
            self.missed |= {str(name): int(line) for name, line in reply.get("missed", ())}
        except (OSError, ValueError, TypeError):
            raise self._death() from None
        if "problem" in reply:
            raise Relayed(str(reply["problem"]))
        return reply

    def _death(self) -> BadFunction:
        code = self._end()
        self.dump.seek(0)
        line = _DUMPED_LINE.search(self.dump.read(LONGEST_REPLY))
        crash = f"crashed its process ({signal.strsignal(-code)})." if code < 0 else "exited."
        return BadFunction(_DEATHS.get(code, crash), int(line[1]) if line else None)

    def _end(self) -> int:
        assert self.pid
        os.kill(self.pid, signal.SIGKILL)
        status, self.pid = os.waitpid(self.pid, 0)[1], 0
        return os.waitstatus_to_exitcode(status)


def _is_bonus(value: object) -> bool:
    return type(value) is float and math.fabs(value) <= LARGEST_BONUS
