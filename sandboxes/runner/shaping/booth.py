"""The process in which a shaping function runs during a probe.

The sandbox is what keeps the function in. The guards here name the line that broke a rule.
"""

import faulthandler
import io
import itertools
import json
import os
import pickle
import signal
import socket
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

from .. import isolation, wire
from ..formats.frameworks.gymnasium.bonuses import FILE, BadFunction, Bonus, Function, Step
from ..wire import Json

# For one batch of steps.
CPU_SECONDS, SECONDS = 3, 60
MOST_PRINTED = 1_000_000
MEMORY_MB = 256
MOST_MISSED = 100

# By the start of an audit event's name. The first that fits is used.
_FORBIDDEN = {
    "use the network": ("socket.", "urllib.", "http."),
    "start or signal a process": (
        *("subprocess.", "os.system", "os.fork", "os.exec", "os.posix_spawn", "os.kill"),
        *("_thread.start", "signal.", "resource."),
    ),
    "use the file system": ("open", "os.", "shutil.", "glob.", "tempfile.", "mmap.", "sqlite3."),
    "call native code": ("ctypes.dl", "ctypes.call", "ctypes.cdata", "ctypes.string_at"),
}
_ANY_FORBIDDEN = tuple(prefix for prefixes in _FORBIDDEN.values() for prefix in prefixes)
_exit = os._exit


def serve(code: str, connection: socket.socket, dump: int) -> NoReturn:
    """`dump` gets the stack of a function that a signal ends, even inside native code."""
    try:
        booth = Booth(connection)
        booth.shut(dump)
        booth.serve(code)
    finally:
        _exit(1)


class Booth:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.episodes: dict[int, Bonus] = {}
        self.missed: dict[str, int] = {}
        self.output = _Output(self.give_up)

    def shut(self, dump: int) -> None:
        _close_all_but(self.connection.fileno(), dump)
        sys.stdout = sys.stderr = self.output
        os._exit = sys.exit  # type: ignore[assignment]
        time.sleep = lambda _: self.give_up(BadFunction("tried to sleep.", _running_line()))
        warnings.simplefilter("ignore")  # Showing one opens its source.
        isolation.limit_memory(None, MEMORY_MB)
        faulthandler.enable(dump)
        for timer in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(timer, signal.SIG_DFL)
            faulthandler.register(timer, dump, chain=True)
        sys.addaudithook(self._hear)

    def serve(self, code: str) -> None:
        requests = self.connection.makefile("rb")
        try:
            function = Function(code)
            while header := requests.read(wire.LENGTH.size):
                request = pickle.loads(requests.read(*wire.LENGTH.unpack(header)))
                for number in request.get("forget", ()):
                    del self.episodes[number]
                self._say({"bonuses": self._pay(function, request) if "steps" in request else []})
        except BadFunction as problem:
            self.give_up(problem)
        except MemoryError:
            self.episodes.clear()
            self.give_up(BadFunction("ran out of memory."))

    def give_up(self, problem: BadFunction) -> NoReturn:
        """With no exception, which the function could catch."""
        self._say({"problem": str(problem)})
        _exit(0)

    def _pay(self, function: Function, request: Json) -> list[float]:
        self.output.printed = 0
        _set_timers(CPU_SECONDS, SECONDS)
        paid = []
        for number, *given, info in request["steps"]:
            if number not in self.episodes:
                self.episodes[number] = function.begin()
            info = _Info(info, self.missed) if request["watch"] else info
            paid.append(self.episodes[number](Step._make((*given, info))))
        _set_timers(0, 0)
        return paid

    def _say(self, reply: Json) -> None:
        reply["missed"] = list(self.missed.items())
        self.connection.sendall(json.dumps(reply).encode() + b"\n")

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith(_ANY_FORBIDDEN) and (line := _running_line(unless_importing=True)):
            deed = next(deed for deed, prefixes in _FORBIDDEN.items() if event.startswith(prefixes))
            self.give_up(BadFunction(f"tried to {deed} ({event}), which it may not.", line))


class _Output(io.TextIOBase):
    """What is printed is only counted."""

    def __init__(self, give_up: Callable[[BadFunction], None]) -> None:
        self.give_up, self.printed = give_up, 0

    def write(self, text: str) -> int:
        self.printed += len(text)
        if self.printed > MOST_PRINTED:
            reason = f"printed over {MOST_PRINTED:,} characters, which nobody reads."
            self.give_up(BadFunction(reason, _running_line()))
        return len(text)


class _Info(dict[Any, Any]):
    """Notes what it is asked for in vain."""

    def __init__(self, fields: Json, missed: dict[str, int]) -> None:
        super().__init__(fields)
        self._missed = missed

    def __contains__(self, key: object) -> bool:
        if not (is_there := super().__contains__(key)) and len(self._missed) < MOST_MISSED:
            self._missed.setdefault(str(key)[:200], _running_line())
        return is_there

    def __missing__(self, key: object) -> NoReturn:
        self.__contains__(key)
        raise KeyError(key)

    def get(self, key: object, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def _running_line(*, unless_importing: bool = False) -> int:
    """The function's innermost, or 0."""
    for frame in _stack():
        if frame.f_code.co_filename == FILE:
            return frame.f_lineno
        if unless_importing and frame.f_code.co_filename.startswith("<frozen importlib"):
            break
    return 0


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def _set_timers(cpu_seconds: float, seconds: float) -> None:
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _close_all_but(*kept: int) -> None:
    """Above all the probe's line to the hub."""
    null = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(null, standard)
    edges = [2, *sorted(kept), os.sysconf("SC_OPEN_MAX")]
    for low, high in itertools.pairwise(edges):
        os.closerange(low + 1, high)
