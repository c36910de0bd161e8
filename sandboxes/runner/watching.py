"""Notice when an environment uses something that its seed does not decide.

A replay can match in every observation and still hide another state: a different secret number,
say. An environment is deterministic up to its first use of such a thing, so the replay makes that
use too, and only replays pay for watching.
"""

import asyncio
import contextlib
import datetime
import gc
import re
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

CONNECTION = "ASGI connection"  # The name of a task that serves one.

_ENTROPY = {"urandom", "getrandom"}
_TIMES = {"time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime"}
_TIMES |= {f"{name}_ns" for name in _TIMES} | {"gmtime", "localtime", "ctime", "strftime"}
_DATES = {"now", "utcnow", "today"}
_QUERIES = {"execute", "executemany", "executescript"}
_OTHERS = {"generate_time_safe": "uuid.uuid1", "set_trace_callback": "SQLite's trace callback"}
_WATCHED = {*_ENTROPY, *_TIMES, *_DATES, *_QUERIES, *_OTHERS}

_UNSEEDED_SQL = re.compile(r"\brandom(blob)?\s*\(|'now'|\bcurrent_(date|time)", re.IGNORECASE)

_SPAWNS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn"}
_DEVICES = ("/dev/random", "/dev/urandom")

# These read the clock for their time-outs and logs, not for the environment.
_PLUMBING = sys.stdlib_module_names - {"uuid"} | {"ors", "openreward", "structlog", "anyio"}
_PLUMBING |= {"openai", "aiohttp", "httpx", "httpx2", "httpcore", "tenacity"}
_PLUMBING |= {"datasets", "huggingface_hub", "filelock", "fsspec", "tqdm"}
# These time their sessions, and sign and name their parts. No player sees any of that.
_FRAMEWORKS = {"verifiers", "mcp", "openenv", "fastmcp", "key_value", "nemo_gym", "starlette"}
_RUNNER = __name__.partition(".")[0]
_IDLE_THREADS = ("asyncio_", "ThreadPoolExecutor", "AnyIO")
# These read it for their locks, progress bars and caches, as they load recorded downloads.
_DOWNLOADERS = {"datasets", "filelock", "fsspec", "huggingface_hub", "tqdm"}
_DOWNLOADERS |= {"aiohttp", "httpx", "httpx2", "requests", "urllib3"}


_away = threading.Event()


@contextlib.contextmanager
def looking_away() -> Iterator[None]:
    """For a framework's own preparations, which are slow to watch, and no state of an episode's."""
    profile = sys.getprofile()
    sys.setprofile(None)
    _away.set()
    try:
        yield
    finally:
        _away.clear()
        sys.setprofile(profile)


class Watch:
    def __init__(self) -> None:
        self.found: str | None = None
        self._is_on = True
        sys.addaudithook(self._hear)
        threading.setprofile(self._see)
        sys.setprofile(self._see)

    def stop(self) -> str | None:
        self._is_on = False
        threading.setprofile(None)
        sys.setprofile(None)
        return self.found or _background_work()

    def _see(self, frame: FrameType, event: str, called: Any) -> None:
        if not self._is_on:
            sys.setprofile(None)
        elif event == "c_call" and called.__name__ in _WATCHED:
            if called.__name__ in _QUERIES:
                self._trace(called.__self__)
            else:
                self._note(_unseeded(called, frame), frame)

    def _trace(self, runner: Any) -> None:
        """SQLite has a clock and a generator of its own."""
        sqlite3 = sys.modules.get("sqlite3")
        if sqlite3 and isinstance(runner, sqlite3.Connection | sqlite3.Cursor):
            with contextlib.suppress(sqlite3.Error):
                getattr(runner, "connection", runner).set_trace_callback(self._read)

    def _read(self, sql: str) -> None:
        if self._is_on and _UNSEEDED_SQL.search(sql):
            self.found, self._is_on = "SQLite's clock or generator", False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        if event in _SPAWNS:
            self._note("another process", sys._getframe(1))
        elif event == "open" and str(arguments[0]) in _DEVICES:
            self._note(str(arguments[0]), sys._getframe(1))

    def _note(self, what: str | None, frame: FrameType) -> None:
        if what and not _away.is_set() and not _imports_a_library(frame):
            self.found, self._is_on = what, False


def _unseeded(called: Any, caller: FrameType) -> str | None:
    name = called.__name__
    if _is_a_rollouts_own(caller):
        return None
    if name in _ENTROPY:
        return f"os.{name}"
    if name in _OTHERS:
        return _OTHERS[name]
    if _package(caller) in _PLUMBING or _package(caller) in (_RUNNER, *_DOWNLOADERS):
        return None
    if name in _TIMES:
        return f"time.{name}" if called.__module__ == "time" else None
    owner = called.__self__
    is_date = isinstance(owner, type) and issubclass(owner, datetime.date)
    return f"{owner.__name__}.{name}" if is_date else None


def _is_a_rollouts_own(frame: FrameType) -> bool:
    go_betweens = sys.stdlib_module_names | {"pydantic", "cachetools", "itsdangerous"}
    while frame.f_back and _package(frame) in go_betweens:
        frame = frame.f_back
    return _package(frame) in _FRAMEWORKS


def _imports_a_library(frame: FrameType | None) -> bool:
    """Many draw a key or note the time as they load, which is no state of the episode's."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None:
        return False
    installed = "site-packages" in frame.f_code.co_filename
    return installed or _package(frame) in sys.stdlib_module_names


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _background_work() -> str | None:
    """How far it has got depends on how long the agent thought."""
    others = set(threading.enumerate()) - {threading.main_thread()}
    if any(not thread.name.startswith(_IDLE_THREADS) for thread in others):
        return "a background thread"
    tasks = (found for found in gc.get_objects() if issubclass(type(found), asyncio.Task))
    going = (task for task in tasks if not getattr(task.get_loop(), "stands_still", False))
    return "a background task" if any(map(_is_at_work, going)) else None


def _is_at_work(task: asyncio.Task[Any]) -> bool:
    """One that is an ASGI app's connection, or a framework's end of one, only awaits a message."""
    packages: list[str] = []
    step: Any = task.get_coro()
    while frame := getattr(step, "cr_frame", None):
        packages.append(_package(frame))
        step = getattr(step, "cr_await", None)
    is_frameworks = {*packages} & _FRAMEWORKS and {*packages} <= _FRAMEWORKS | _PLUMBING
    return not (task.done() or task.get_name() == CONNECTION or is_frameworks)
