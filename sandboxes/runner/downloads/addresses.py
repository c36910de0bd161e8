"""Tell the outside world from a server that the package itself has started."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterator
from pathlib import Path

_LISTENING = "0A"

# The hosts that this process has been kept from, in order.
missed: list[str] = []


def is_local(host: str) -> bool:
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.lower() in ("", "localhost", socket.gethostname().lower())


def listeners(port: int) -> set[str]:
    """The sockets, as a process's descriptors name them."""
    found = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
            ours = (row for row in rows if row[1].endswith(f":{port:04X}") and row[3] == _LISTENING)
            found |= {f"socket:[{row[9]}]" for row in ours}
    return found


def is_anothers(port: int, isolated: bool) -> bool:
    """Whether something outside the sandbox listens there, as a mirror on the hub's machine may."""
    return bool(found := listeners(port)) and found.isdisjoint(_own_descriptors(isolated))


def _own_descriptors(isolated: bool) -> Iterator[str]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if isolated or os.getsid(int(process.name)) == os.getsid(0):
                for descriptor in (process / "fd").iterdir():
                    with contextlib.suppress(OSError):
                        yield str(descriptor.readlink())
