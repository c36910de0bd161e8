"""One command in a workstation. Whatever it does, it ends in an exit status and some output."""

import contextlib
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from typing import Annotated, Any

import docker
import docker.utils.socket
from msgspec import Meta, Struct

from sandboxes.runner.formats.shell.jobs import COULD_NOT_RUN, TIMED_OUT
from sandboxes.runner.wire import WORLD_PIECE, Json

# The command comes on standard input, which has no limit on size, and which `pkill -f` cannot see.
# A mark ends its output, so nobody waits for what it left in the background. That keeps the pipe,
# and the second `cat` sees to it that a server's next line of log does not kill the server.
_WRAPPER = r"""{
  bash -c 'IFS= read -rd ""; exec </dev/null; printf "$1$2;"; shift 2; eval "$REPLY"' bash $1 $$
  printf "$1$?;"
} 2>&1 | { cat; cat >/dev/null; }"""
_KILLING_SECONDS = 10
_DIGITS = 10


class Terms(Struct):
    seconds: Annotated[float, Meta(gt=0)]
    # Of output. Its beginning and its end are kept.
    most_bytes: Annotated[int, Meta(ge=2, le=WORLD_PIECE // 4)]
    user: str = ""
    folder: str = ""
    variables: dict[str, str] = {}


class Command:
    """It runs, and its time is kept, whether or not anyone asks after it."""

    def __init__(self, client: docker.APIClient, container: str, text: bytes, terms: Terms) -> None:
        self._client, self._container, self._terms = client, container, terms
        self._mark = secrets.token_hex(16).encode()
        self._head, self._tail, self._length = b"", b"", 0
        self._group = 0
        self._timed_out = False
        self.status: int | None = None  # As it reported it, which one that was cut off did not.
        self._id, self._stream = self._execute(_WRAPPER, terms)
        self._thread = threading.Thread(target=self._attend, args=[text], daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def report(self) -> Json:
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes are left out]\n".encode() if left_out else b""
        output = (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")
        return {"output": output, "status": self._final_status(), "timed_out": self._timed_out}

    def _final_status(self) -> int:
        if self._timed_out:
            return TIMED_OUT
        if self.status is not None:
            return self.status
        return int(self._client.exec_inspect(self._id)["ExitCode"] or COULD_NOT_RUN)

    def _execute(self, script: str, terms: Terms) -> tuple[str, Any]:
        created = self._client.exec_create(
            self._container,
            ["bash", "-c", script, "bash", self._mark.decode()],
            stdin=True,
            user=terms.user,
            workdir=terms.folder or None,
            environment=terms.variables,
        )
        return created["Id"], self._client.exec_start(created["Id"], socket=True)

    def _attend(self, text: bytes) -> None:
        timer = threading.Timer(self._terms.seconds, self._cut_off)
        timer.start()
        with contextlib.suppress(OSError):  # It could not be started, and its output says why.
            self._stream._sock.settimeout(None)
            self._stream._sock.sendall(text.replace(b"\0", b"") + b"\0")
        with contextlib.suppress(OSError):
            self._listen()
        timer.cancel()
        timer.join()
        hang_up(self._stream)

    def _listen(self) -> None:
        """The first mark comes with its process group, and the last with its exit status."""
        marks = re.compile(self._mark + rb"(\d{1,%d});" % _DIGITS)
        held, unsure = b"", len(self._mark) + _DIGITS
        for piece in _pieces(self._stream):
            held += piece
            while found := marks.search(held):
                self._hear(held[: found.start()])
                if self._group:
                    self.status = int(found[1])
                    return
                self._group, held = int(found[1]), held[found.end() :]
            self._hear(held[:-unsure])
            held = held[-unsure:]
        self._hear(held)

    def _hear(self, data: bytes) -> None:
        half = self._terms.most_bytes // 2
        room = half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-half:]
        self._length += len(data)

    def _cut_off(self) -> None:
        self._timed_out = True
        if self._group:
            with contextlib.suppress(OSError):  # Whoever asks next finds what became of it all.
                self._kill()
        with contextlib.suppress(OSError):
            self._stream._sock.shutdown(socket.SHUT_RDWR)

    def _kill(self) -> None:
        """As its own user, since the number came from inside."""
        terms = Terms(_KILLING_SECONDS, 2, self._terms.user, "/")
        killer, stream = self._execute(f"kill -KILL -- -{self._group}", terms)
        deadline = time.monotonic() + terms.seconds
        try:
            while self._client.exec_inspect(killer)["ExitCode"] is None:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.02)
        finally:
            hang_up(stream)


def _pieces(stream: Any) -> Iterator[bytes]:
    for _, piece in docker.utils.socket.frames_iter(stream, tty=False):  # type: ignore[no-untyped-call]
        yield piece


def hang_up(stream: Any) -> None:
    """The SDK gives a file, whose closing would leave its socket open."""
    with contextlib.suppress(OSError):
        stream._sock.shutdown(socket.SHUT_RDWR)
    stream._response.close()
