"""Which hub the command line talks to, and as whom."""

import json
import os
from pathlib import Path
from typing import NamedTuple


class Credentials(NamedTuple):
    url: str
    token: str


class NoCredentials(Exception):
    pass


def find() -> Credentials:
    saved = _saved()
    url = (os.environ.get("ROLLYARD_URL") or saved.url).rstrip("/")
    # A saved token goes only to the hub that issued it.
    token = os.environ.get("ROLLYARD_TOKEN") or (saved.token if url == saved.url else "")
    if not url:
        raise NoCredentials("No hub is known. Run `rollyard up`, or set ROLLYARD_URL.")
    if not token.strip():
        raise NoCredentials(f"Set ROLLYARD_TOKEN to a token from {url}/accounts/tokens/.")
    return Credentials(url, token.strip())


def save(credentials: Credentials) -> None:
    _path().parent.mkdir(parents=True, exist_ok=True)
    write_secret(_path(), json.dumps(credentials._asdict()))


def write_secret(path: Path, text: str) -> None:
    """Write a file that only its owner could ever read."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
    draft.replace(path)


def _saved() -> Credentials:
    try:
        saved = json.loads(_path().read_bytes())
        return Credentials(str(saved["url"]), str(saved["token"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Credentials("", "")


def _path() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "rollyard", "credentials.json")
