"""The gateway's line to one warm template."""

import asyncio
import os
import socket
from collections import deque
from collections.abc import Sequence

from sandboxes import sockets
from sandboxes.runner import wire


class Link:
    """Orders go out, with descriptors attached, and notices of ended processes come back."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.is_open = True
        self._socket = sockets.connect(sockets.template_socket(key))
        self._loop = asyncio.get_running_loop()
        self._outbox: deque[tuple[bytes, Sequence[int]]] = deque()
        self._received = b""
        self._exits: dict[bytes, asyncio.Future[int | None]] = {}
        self._loop.add_reader(self._socket.fileno(), self._read)

    def watch(self, name: str) -> asyncio.Future[int | None]:
        """The process's exit code to come, or None if the whole template goes first."""
        ended = self._exits[name.encode()] = self._loop.create_future()
        return ended

    def send(self, order: bytes, name: str, fds: Sequence[int] = ()) -> None:
        """Give an order. The descriptors are closed once they have gone."""
        self._outbox.append((wire.ORDER.pack(order, name.encode()), fds))
        if not self.is_open:
            self.close()
        elif len(self._outbox) == 1 and not self._write():
            self._loop.add_writer(self._socket.fileno(), self._resume)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._socket.fileno())
            self._loop.remove_writer(self._socket.fileno())
            self._socket.close()
        while self._outbox:
            self._drop_order()
        while self._exits:
            self._exits.popitem()[1].set_result(None)

    def _write(self) -> bool:
        """Send what fits, and say whether that was all."""
        try:
            while self._outbox:
                record, fds = self._outbox[0]
                if fds:
                    socket.send_fds(self._socket, [record], fds)
                else:
                    self._socket.send(record)
                self._drop_order()
        except BlockingIOError:
            return False
        except OSError:
            self.close()
        return True

    def _resume(self) -> None:
        if self._write() and self.is_open:
            self._loop.remove_writer(self._socket.fileno())

    def _drop_order(self) -> None:
        for fd in self._outbox.popleft()[1]:
            os.close(fd)

    def _read(self) -> None:
        try:
            data = self._socket.recv(65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return
        data = self._received + data
        whole = len(data) - len(data) % wire.NOTICE.size
        self._received = data[whole:]
        for name, code in wire.NOTICE.iter_unpack(data[:whole]):
            if ended := self._exits.pop(name, None):
                ended.set_result(code)
