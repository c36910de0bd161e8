"""One command in a workstation. Whatever it does, it ends in an exit status and some output."""

import contextlib
import re
import secrets
import socket
import threading
import time
from typing import Annotated, Any

import docker
from docker.utils.socket import frames_iter
from msgspec import Meta, Struct

from sandboxes.runner.formats.shell.jobs import COULD_NOT_RUN, TIMED_OUT
from sandboxes.runner.wire import WORLD_PIECE, Json

# The command comes on standard input, which has no limit on size, and which `pkill -f` cannot see.
# One more line there has it killed, by a watcher that starts first: it may use up every process.
_RUNNING = """
IFS= read -rd "" || exit
( { read -r && kill -KILL 0; } <&3 &> /dev/null & ) 3<&0
exec < /dev/null
eval "$REPLY"
"""
# A mark ends its output, so nobody waits for what it left in the background. That keeps the pipe,
# and the second `cat` sees to it that a server's next line of log does not kill the server.
_WRAPPER = '{ bash -c "$1"; printf "$2$?;"; } 2>&1 | { cat; cat > /dev/null; }'
_DYING_SECONDS = 10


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
        self._client, self._terms = client, terms
        self._mark = secrets.token_hex(16)
        self._head, self._tail, self._length = b"", b"", 0
        self._timed_out = False
        self._silent = threading.Event()
        self.status: int | None = None  # As it reported it, which one that was cut off did not.
        self._id = client.exec_create(
            container,
            ["bash", "-c", _WRAPPER, "bash", _RUNNING, self._mark],
            stdin=True,
            user=terms.user,
            workdir=terms.folder or None,
            environment=terms.variables,
        )["Id"]
        self._stream: Any = client.exec_start(self._id, socket=True)
        threading.Thread(target=self._attend, args=[text], daemon=True).start()
        threading.Thread(target=self._keep_time, daemon=True).start()

    def wait(self, seconds: float) -> bool:
        return self._silent.wait(seconds)

    def report(self) -> Json:
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes are left out]\n".encode() if left_out else b""
        output = (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")
        return {"output": output, "status": self._final_status(), "timed_out": self._timed_out}

    def _final_status(self) -> int:
        if self._timed_out:
            return TIMED_OUT
        deadline, status = time.monotonic() + _DYING_SECONDS, self.status
        while status is None and time.monotonic() < deadline:
            if (status := self._client.exec_inspect(self._id)["ExitCode"]) is None:
                time.sleep(0.05)
        return COULD_NOT_RUN if status is None else status

    def _attend(self, text: bytes) -> None:
        try:
            with contextlib.suppress(OSError):  # It could not be started, and its output says why.
                self._stream._sock.settimeout(None)
                self._stream._sock.sendall(text.replace(b"\0", b"") + b"\0")
            with contextlib.suppress(OSError):
                self._listen()
        finally:
            self._silent.set()

    def _listen(self) -> None:
        end = re.compile(rf"{self._mark}(\d{{1,3}});".encode())
        held, unsure = b"", len(self._mark) + 3
        for _, piece in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
            held += piece
            if found := end.search(held):
                held, self.status = held[: found.start()], int(found[1])
                break
            self._hear(held[:-unsure])
            held = held[-unsure:]
        self._hear(held)

    def _hear(self, data: bytes) -> None:
        half = self._terms.most_bytes // 2
        room = half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-half:]
        self._length += len(data)

    def _keep_time(self) -> None:
        if not self.wait(self._terms.seconds):
            self._timed_out = True
            with contextlib.suppress(OSError):
                self._stream._sock.send(b"\n", socket.MSG_DONTWAIT)
            self.wait(_DYING_SECONDS)
        with contextlib.suppress(OSError):
            self._stream._sock.shutdown(socket.SHUT_RDWR)
        self._silent.wait()  # A descriptor that is still being read must not be closed.
        hang_up(self._stream)


def hang_up(stream: Any) -> None:
    """The SDK gives a file, whose closing would leave its socket open."""
    with contextlib.suppress(OSError):
        stream._sock.shutdown(socket.SHUT_RDWR)
    stream._response.close()
