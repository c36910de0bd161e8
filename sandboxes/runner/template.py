"""A release's warm process: it imports the author's code once, then forks for each episode.

It never learns a task, a secret or an action. Whatever it holds, every later episode inherits.
"""

import _signal  # type: ignore[import-not-found]
import contextlib
import os
import select
import signal
import socket
import sys
from typing import NoReturn

from . import forking, formats, heap, seeding, wire
from .episode import Episode
from .isolation import Cells
from .orders import Orders


class Template:
    def __init__(self, orders: Orders) -> None:
        assert orders.listener_fd is not None
        self.orders = orders
        self.listener = socket.socket(fileno=orders.listener_fd)
        self.listener.set_inheritable(False)
        self.gateways: list[socket.socket] = []
        self.pids: dict[bytes, int] = {}
        self.names: dict[int, bytes] = {}

        before = forking.open_descriptors()
        seeding.install(orders)
        formats.import_libraries(orders.libraries)
        self.package = (
            formats.load(orders.format, orders.entry, orders.options) if orders.preload else None
        )
        self.files_being_read = forking.files_being_read(before)
        self.cells = Cells(orders)
        self.exits, self.exits_writer = socket.socketpair()

    def serve(self) -> None:
        """Take orders until there has been no episode for a while."""
        discard_output()
        self.exits_writer.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if not self.orders.isolate:
            signal.signal(signal.SIGTERM, self._end_with_episodes)
        signal.set_wakeup_fd(self.exits_writer.fileno(), warn_on_full_buffer=False)
        heap.settle()
        while ready := self._wait():
            for source in ready:
                if source is self.listener:
                    self._greet()
                elif source is self.exits:
                    self._reap()
                else:
                    self._obey(source)

    def _wait(self) -> list[socket.socket]:
        timeout = None if self.pids else self.orders.idle_seconds
        return select.select([self.exits, self.listener, *self.gateways], [], [], timeout)[0]

    def _greet(self) -> None:
        gateway, _ = self.listener.accept()
        self.gateways.append(gateway)
        with contextlib.suppress(OSError):
            gateway.sendall(wire.READY)

    def _obey(self, gateway: socket.socket) -> None:
        if not (received := wire.receive_order(gateway)):
            self.gateways.remove(gateway)
            gateway.close()
            return
        order, name, fds = received
        if name in self.pids:  # For a fork too, which takes the place of its namesake.
            os.kill(self.pids[name], signal.SIGKILL)
        if order == wire.FORK:
            self._fork(name, *fds)
        for fd in fds:
            os.close(fd)

    def _fork(self, name: bytes, listener_fd: int, group_fd: int | None = None) -> None:
        try:
            pid = self.cells.fork()
        except OSError:
            self._announce(name, wire.COULD_NOT_START)
            return
        if pid == 0:
            self._become_episode(listener_fd, group_fd)
        self.pids[name], self.names[pid] = pid, name

    def _become_episode(self, listener_fd: int, group_fd: int | None) -> NoReturn:
        status = wire.COULD_NOT_START
        try:
            signal.set_wakeup_fd(-1)
            _signal.signal(signal.SIGCHLD, _signal.SIG_DFL)  # The wrapper's enums cost 50 pages.
            # Which pid 1 ignores, so that a tool's shell cannot interrupt the episode.
            _signal.signal(signal.SIGINT, _signal.SIG_DFL)
            if not self.orders.isolate:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
            for inherited in (self.listener, self.exits, self.exits_writer, *self.gateways):
                inherited.close()
            self.cells.enter(group_fd)
            for fd in self.files_being_read:
                forking.reopen(fd)
            status = 1
            Episode(self.orders, self.package).serve(listener_fd)
            status = 0
        finally:
            os._exit(status)

    def _reap(self) -> None:
        self.exits.recv(4096)
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                if name := self.names.pop(pid, None):
                    self._kill_group(pid)
                    self._report_end(name, pid, os.waitstatus_to_exitcode(status))

    def _report_end(self, name: bytes, pid: int, code: int) -> None:
        if self.pids.get(name) == pid:  # Or a gateway would take it for the end of its successor.
            del self.pids[name]
            self._announce(name, code)

    def _end_with_episodes(self, *_: object) -> None:
        for pid in self.names:
            self._kill_group(pid)
        os._exit(0)

    def _kill_group(self, pid: int) -> None:
        if not self.orders.isolate:  # With a pid namespace, the kernel has done it.
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)

    def _announce(self, name: bytes, code: int) -> None:
        for gateway in self.gateways:
            with contextlib.suppress(OSError):
                gateway.sendall(wire.NOTICE.pack(name, code))


def discard_output() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    os.dup2(null, 2)
    os.close(null)
