"""Where a hub keeps its data and answers requests. Needed before Django's settings load."""

import contextlib
import ipaddress
import os
import re
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
USUAL_PORTS = {"http": 80, "https": 443}


def data_folder() -> Path:
    shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("ROLLYARD_DATA") or Path(shared, "rollyard")).expanduser().resolve()


def make_folders(data: Path, *within: Path) -> None:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in within:
        folder.mkdir(exist_ok=True)


def made_once(path: Path, make: Callable[[], str]) -> str:
    """The value in a file of the data folder. Of two processes that start at once, one makes it."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            print(make(), file=draft, flush=True)
            os.fsync(draft.fileno())  # Or a power cut could leave the secret key's file empty.
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def node_name(chosen: str, identity: str) -> str:
    """By default the machine's, and a little more, since two nodes may share a machine."""
    if not chosen:
        machine = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower())
        return f"{machine[:50].strip('-') or 'node'}-{identity[:6]}"
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", chosen):
        raise ValueError("ROLLYARD_NODE_NAME takes up to 63 letters, digits, dots and hyphens.")
    return chosen


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def local_url(host: str, port: int) -> str:
    return f"http://{address(EVERYWHERE.get(host, host), port)}"


def address(host: str, port: int) -> str:
    return f"{_in_url(host)}:{port}"


def public_url(given: str) -> str:
    """Spelled as a browser spells an `Origin`, with which it is compared."""
    if not given:
        return ""
    with contextlib.suppress(ValueError):
        url = urlsplit(given.strip())
        has_more = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
        if url.scheme in USUAL_PORTS and url.hostname and not has_more:
            port = "" if url.port in (None, USUAL_PORTS[url.scheme]) else f":{url.port}"
            return f"{url.scheme}://{_in_url(url.hostname.encode('idna').decode())}{port}"
    raise ValueError(
        "ROLLYARD_PUBLIC_URL takes a scheme and a host, as in https://hub.example.com. "
        "It may have a port, but no path, because ORS clients allow none."
    )


def is_private(host: str, public_url: str) -> bool:
    """Whether only this machine reaches the hub. A proxy's address says that others do."""
    return is_loopback(host) and is_loopback(urlsplit(public_url).hostname or host)


def host_names(host: str, public_url: str, node_address: str = "") -> list[str]:
    """A hub that knows its names answers only to them, so that no web page can rebind DNS to it."""
    if not public_url and not is_loopback(host):
        return ["*"]
    known = (EVERYWHERE.get(host, host), node_address, urlsplit(public_url).hostname)
    return [".localhost", "127.0.0.1", "[::1]", *(_in_url(name) for name in known if name)]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
