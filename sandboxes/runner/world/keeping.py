"""One episode's stay in a world: its files come in pieces, and leave in pieces."""

import atexit
import base64
import contextlib
import gc
import io
import os
import signal
from collections.abc import Callable, Iterator
from typing import IO

from .. import linux
from ..faults import Mistake
from ..wire import WORLD_PIECE
from . import packing, surveys, unpacking


class World:
    def __init__(self) -> None:
        # Anywhere else /tmp is the machine's own, and so are the processes that saving ends.
        if os.getpid() != 1:
            raise Mistake("A world needs an isolated episode.", "bad_reset")
        self.is_left = False
        self._release = surveys.survey()
        self._snapshot = _memory_file()

    def receive(self, piece: str) -> None:
        self._snapshot.write(base64.b64decode(piece))

    @contextlib.contextmanager
    def around_import(self) -> Iterator[None]:
        with self._snapshot as received:
            is_empty = received.tell() == 0
            received.seek(0)
            if is_empty:
                yield
            else:
                with unpacking.around_import(self._release, received):
                    yield

    def leave(self, tear_down: Callable[[], None], most_bytes: int) -> None:
        """Stop the environment as a server is stopped, and pack what it leaves behind.

        A second gateway may ask again. It gets the same snapshot, or no snapshot.
        """
        if self.is_left:
            if self._snapshot.closed:
                raise Mistake("The world could not be saved.", "exception")
            return
        self.is_left = True
        tear_down()
        atexit._run_exitfuncs()
        _flush_open_files()
        _end_other_processes()
        packing.pack(self._release, packed := _memory_file(), most_bytes)
        self._snapshot = packed

    def piece(self, offset: int) -> str:
        self._snapshot.seek(offset)
        return base64.b64encode(self._snapshot.read(WORLD_PIECE)).decode()


def _memory_file() -> IO[bytes]:
    """In no folder, so it is neither saved with the world nor counted against its disk."""
    return os.fdopen(linux.memory_file("snapshot"), "w+b")


def _flush_open_files() -> None:
    """Each is flushed down through what it wraps. A full disk raises, and nothing is saved."""
    for found in gc.get_objects():
        if issubclass(type(found), io.IOBase) and _writes_a_file(found):
            found.flush()


def _writes_a_file(stream: io.IOBase) -> bool:
    try:
        return stream.writable() and stream.seekable() and stream.fileno() >= 0
    except Exception:  # It is closed, half made, or only in memory.
        return False


def _end_other_processes() -> None:
    """From pid 1, this reaches the episode's own processes, and no others."""
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
