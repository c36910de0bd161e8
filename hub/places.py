"""Where a hub keeps its data and answers requests. Needed before Django's settings load."""

import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit

EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def data_folder() -> Path:
    shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("ROLLYARD_DATA") or Path(shared, "rollyard")).expanduser().resolve()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def local_url(host: str, port: int) -> str:
    return f"http://{_in_url(EVERYWHERE.get(host, host))}:{port}"


def host_names(host: str, url: str) -> list[str]:
    """A hub on loopback answers only to its own names, so that no web page can rebind DNS to it."""
    if not is_loopback(host):
        return ["*"]
    return [
        ".localhost",
        "127.0.0.1",
        "[::1]",
        _in_url(host),
        _in_url(urlsplit(url).hostname or ""),
    ]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
