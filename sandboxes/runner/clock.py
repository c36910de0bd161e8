"""Freeze the wall clock at the manifest's moment. Only sleeping moves it, by the time asked for.

The monotonic clocks stay real, since asyncio and every time-out rest on them.
"""

import asyncio
import contextvars
import ctypes
import gc
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from types import FrameType, SimpleNamespace
from typing import Any

from . import awaiting

BILLION = 10**9
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# `subprocess` naps until a child ends, so more often on a busy machine. The runner sleeps for an
# injected delay, which a replay leaves out.
_UNCOUNTED = ("subprocess", __name__.partition(".")[0])

_real = SimpleNamespace(**vars(time))
_real_async_sleep = asyncio.sleep
# A thread or task beside the call sleeps as often as real time lets it, which no replay repeats.
# So what it has slept counts for itself alone.
_slept_aside = contextvars.ContextVar("slept_aside", default=0)


class Clock:
    """Stand-ins for `time`'s functions.

    They are bound methods because, like the built-in ones, those take no `self` when a class holds
    them, as in `converter = time.gmtime`.
    """

    start = slept = 0  # In nanoseconds.

    def __reduce__(self) -> str:
        return "_clock"  # A copy of something that holds `time.time` reads the same clock.

    def time_ns(self) -> int:
        return self.start + self.slept + _slept_aside.get()

    def time(self) -> float:
        return self.time_ns() / BILLION

    def gmtime(self, seconds: float | None = None, /) -> Any:
        return _real.gmtime(self.time() if seconds is None else seconds)

    def localtime(self, seconds: float | None = None, /) -> Any:
        return _real.localtime(self.time() if seconds is None else seconds)

    def ctime(self, seconds: float | None = None, /) -> Any:
        return _real.ctime(self.time() if seconds is None else seconds)

    def asctime(self, *moment: Any) -> Any:
        return _real.asctime(*moment or [self.localtime()])

    def strftime(self, format: str, /, *moment: Any) -> Any:
        return _real.strftime(format, *moment or [self.localtime()])

    def sleep(self, seconds: float, /) -> None:
        _real.sleep(seconds)
        caller = sys._getframe().f_back
        if not caller or _package(caller) not in _UNCOUNTED:
            self.advance(seconds)

    def advance(self, seconds: float) -> None:
        nanoseconds = round(max(0.0, float(seconds)) * BILLION)
        if threading.current_thread() is threading.main_thread() and not awaiting.in_side_task():
            self.slept += nanoseconds
        else:
            _slept_aside.set(_slept_aside.get() + nanoseconds)


_clock = Clock()


def freeze(moment: str) -> None:
    """Call before the author's import, so that `from time import time` gets ours."""
    _clock.start = (datetime.fromisoformat(moment) - EPOCH) // timedelta(microseconds=1) * 1000
    for name in ("time", "time_ns", "gmtime", "localtime", "ctime", "asctime", "strftime", "sleep"):
        setattr(time, name, getattr(_clock, name))
    asyncio.sleep = sleep
    _replace_class_methods(date, today)
    _replace_class_methods(datetime, now, utcnow)


def advance(seconds: float) -> None:
    _clock.advance(seconds)


def rewind() -> None:
    _clock.slept = 0


async def sleep(delay: float, result: Any = None) -> Any:
    await _real_async_sleep(delay)
    _clock.advance(delay)
    return result


def today(cls: type[date]) -> date:
    return cls.fromtimestamp(_clock.time())


def now(cls: type[datetime], tz: tzinfo | None = None) -> datetime:
    return cls.fromtimestamp(_clock.time(), tz)


def utcnow(cls: type[datetime]) -> datetime:
    return now(cls, UTC).replace(tzinfo=None)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _replace_class_methods(cls: type, *functions: Callable[..., Any]) -> None:
    """Write into a built-in class, which Python forbids.

    A subclass put in its place would not do: pydantic, sqlite3, PyYAML and others look a value up
    by its exact type, and compiled libraries hold the original.
    """
    [attributes] = gc.get_referents(vars(cls))
    attributes.update({function.__name__: classmethod(function) for function in functions})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))
