"""Tell the hub when a load reaches for the network, since it may hide the failure."""

import contextlib
import ipaddress
import os
import socket
import sys
from pathlib import Path
from typing import Any

from .. import loopback
from ..orders import NOT_REACHED
from . import addresses
from .responses import Request, Response, Responses

_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname")


def report(what: str, log: int = 2) -> None:
    os.write(log, f"{NOT_REACHED}{what[:500]}\n".encode(errors="replace"))


class Lookout(Responses):
    """Replays what was recorded, and reports all else."""

    def __init__(self, folder: Path | None, isolated: bool) -> None:
        super().__init__(folder)
        self.isolated = isolated
        self.recorded_hosts = {record["host"] for record in self.records()}
        self.log = os.dup(2)  # Some packages silence their imports.
        self.reported: set[str] = set()
        # Whether each port of the loopback ever had a listener. A server takes a while to start.
        self.answered: dict[int, bool] = {}

    def answer(self, request: Request) -> Response | None:
        if not (response := super().answer(request)) and not request.is_local:
            self._report(request.shown)
        return response

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _LOOK_UPS:
            self._look_up(os.fsdecode(arguments[0] or ""))
        elif event == "socket.connect":
            client, address = arguments
            if isinstance(address, tuple) and client.type == socket.SOCK_STREAM:
                self._connect(os.fsdecode(address[0]), address[1])

    def _look_up(self, host: str) -> None:
        if self.isolated and host in self.recorded_hosts:  # NLTK vets a host before it asks it.
            raise socket.gaierror(socket.EAI_AGAIN, "The sandbox has no network")
        try:
            ipaddress.ip_address(host)
        except ValueError:
            if not addresses.is_local(host):
                self._report(host)

    def _connect(self, host: str, port: int) -> None:
        if not addresses.is_local(host) or addresses.is_anothers(port, self.isolated):
            self._report(f"{host}:{port}")
        elif port != loopback.ADDRESS[1] and not self.answered.get(port):
            self.answered[port] = bool(addresses.listeners(port)) or sys.platform != "linux"

    def finish(self, failed: bool) -> None:
        for port in [port for port, answered in self.answered.items() if not answered]:
            self._report(f"localhost:{port}")
        # The kernel counts for other programs and native code too. A look-up finds no name server.
        unseen = _count("Udp", "NoPorts") or (failed and _count("Tcp", "AttemptFails"))
        if self.isolated and unseen and not self.reported:
            self._report("a host that another program, or native code, asked for")

    def _report(self, what: str) -> None:
        if what not in self.reported:
            self.reported.add(what)
            report(what, self.log)


def _count(protocol: str, counter: str) -> int:
    with contextlib.suppress(OSError, ValueError):
        rows = map(str.split, Path("/proc/net/snmp").read_text().splitlines())
        names, values = (row for row in rows if row[0] == f"{protocol}:")
        return int(values[names.index(counter)])
    return 0
