"""The HTTP responses that a build recorded. Each is two files, named after its request."""

import hashlib
import json
import re
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ..wire import Json
from . import addresses

# Hugging Face asks about files with this POST.
_QUERY = re.compile(r"/api/(datasets|models|spaces)/.+/paths-info/")


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]  # With names in lower case.
    body: bytes

    @classmethod
    def of(cls, method: str, url: str, headers: list[tuple[str, str]], body: object) -> "Request":
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        content = body.encode() if isinstance(body, str) else body
        lowered = {name.lower(): value for name, value in headers}
        return cls(method.upper(), bare, lowered, content if isinstance(content, bytes) else b"")

    @property
    def is_download(self) -> bool:
        is_query = self.method == "POST" and _QUERY.search(self.url)
        return self.method in ("GET", "HEAD") or bool(is_query)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_local(self) -> bool:
        return addresses.is_local(self.host)

    @property
    def shown(self) -> str:
        return self.url.partition("?")[0]  # The rest may be a signature.

    @property
    def key(self) -> str:
        chosen = [self.headers.get(name) for name in ("accept", "range")]
        return hashlib.sha256(repr((self.method, self.url, chosen, self.body)).encode()).hexdigest()


class Response(NamedTuple):
    status: int
    reason: str
    headers: list[tuple[str, str]]
    body: Path

    @property
    def head(self) -> bytes:
        """As a server would send it."""
        lines = [f"HTTP/1.1 {self.status} {self.reason}", *map(": ".join, self.headers), "", ""]
        return "\r\n".join(lines).encode("latin-1")


class Responses:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def answer(self, request: Request) -> Response | None:
        """None leaves the request to its own client. Raises `ConnectionError`."""
        if request.is_download:
            return self._recorded(request)
        if request.is_local:
            return None
        # So that a library's telemetry is no reason to load with the network, nor is sent then.
        refusal = f"Only downloads leave the sandbox, and not {request.method} {request.shown}."
        addresses.missed.append(urlsplit(request.url).hostname or "")
        print(refusal, file=sys.__stderr__)
        raise ConnectionError(refusal)

    def records(self) -> list[Json]:
        paths = self.folder.glob("*.json") if self.folder else ()
        return [json.loads(path.read_bytes()) for path in paths]

    def _recorded(self, request: Request) -> Response | None:
        if not self.folder or not (path := self.folder / f"{request.key}.json").exists():
            return None
        record = json.loads(path.read_bytes())
        if "status" not in record:
            raise ConnectionError(record["failure"])
        headers = [(name, value) for name, value in record["headers"]]
        return Response(record["status"], record["reason"], headers, path.with_suffix(".body"))
