"""Where the other nodes reach this one."""

import contextlib
import fcntl
import socket

from django.conf import settings

LOOPBACK = "127.0.0.1"
_SIOCGIFADDR = 0x8915


def of_worker() -> str:
    """For what a job listens on. `ROLLYARD_HOST` is for gateways, and a worker may have none."""
    if not settings.SHARED_DATABASE:
        return LOOPBACK
    return str(settings.NODE_ADDRESS) or facing_the_database()


def free_port(host: str) -> int:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return int(probe.getsockname()[1])


def interface_of(address: str) -> str | None:
    """The network interface whose first IPv4 address this is."""
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):
                request = fcntl.ioctl(probe, _SIOCGIFADDR, name.encode().ljust(40, b"\0"))
                if request[20:24] == socket.inet_aton(socket.gethostbyname(address)):
                    return name
    return None


def facing_the_database() -> str:
    """Every node reaches the database, so its network is the likeliest to join them all."""
    database = settings.DATABASES["default"]
    with contextlib.suppress(OSError, UnicodeError):
        family, *_, place = socket.getaddrinfo(database["HOST"], database["PORT"] or 5432)[0]
        with socket.socket(family, socket.SOCK_DGRAM) as route:
            route.connect(place)  # This sends nothing.
            return str(route.getsockname()[0])
    return LOOPBACK
