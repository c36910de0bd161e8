"""Make a load's downloads for it, so that it sees from the first what it will be replayed."""

import http.client
import json
import os
import shutil
import sys
import threading
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from ..wire import Json
from . import addresses
from .responses import Request, Response, Responses

HUGGING_FACE = "https://huggingface.co"
# `datasets` asks it for sizes and does without. A mirror of Hugging Face has none.
VIEWER = "https://datasets-server.huggingface.co"
SILENT_SECONDS = 120
# Of one connection, and not of the content.
_NOT_SENT = {"accept-encoding", "connection", "content-length", "host", "proxy-authorization"}
_NOT_KEPT = {"connection", "keep-alive", "transfer-encoding"}
_NOT_FOUND: Json = {"status": 404, "reason": "Not Found", "headers": [("Content-Length", "0")]}
_REFUSALS = (401, 403, 407, 408, 429)


class _Own(urllib.request.Request):
    is_the_recorders = True


class Recorder(Responses):
    folder: Path

    def __init__(self, folder: Path, isolated: bool) -> None:
        super().__init__(folder)
        self.isolated = isolated
        # Its responses are kept under Hugging Face's own address, so that no node needs it.
        self.mirror = Request.of("GET", os.environ.get("HF_ENDPOINT", ""), [], b"").url.rstrip("/")
        self.mirror = self.mirror or HUGGING_FACE
        self.opener = _opener()

    def answer(self, request: Request) -> Response | None:
        url = _moved(request.url, self.mirror.replace("://", "://datasets-server.", 1), VIEWER)
        request = request._replace(url=_moved(url, self.mirror, HUGGING_FACE))
        if request.is_download and self._is_outside(request):
            path = self.folder / f"{request.key}.json"
            if not path.exists() or "failure" in json.loads(path.read_bytes()):
                self._record(request, path)
        return super().answer(request)

    def failures(self) -> list[str]:
        return sorted({record.get("failure", "") for record in self.records()} - {""})

    def _is_outside(self, request: Request) -> bool:
        parts = urlsplit(request.url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        return not request.is_local or addresses.is_anothers(port, self.isolated)

    def _record(self, request: Request, path: Path) -> None:
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        is_optional = request.url.startswith(f"{VIEWER}/")
        is_absent = is_optional and self.mirror != HUGGING_FACE
        mirrored = request._replace(url=_moved(request.url, HUGGING_FACE, self.mirror))
        record = _NOT_FOUND if is_absent else self._try(mirrored, draft)
        if is_absent or (is_optional and "failure" in record):
            record = _NOT_FOUND
            draft.write_bytes(b"")
        if "status" in record:
            draft.replace(path.with_suffix(".body"))
        draft.write_text(json.dumps(record | {"host": request.host}))
        draft.replace(path)

    def _try(self, request: Request, body: Path) -> Json:
        try:
            record = self._fetch(request, body)
        except (OSError, ValueError, http.client.HTTPException) as error:
            return {"failure": f"{request.shown} ({getattr(error, 'reason', error)})"}
        if (status := record["status"]) in _REFUSALS or status >= 500:
            return record | {"failure": f"{request.shown} (status {status})"}
        if status < 300 and request.method == "GET":
            print(f"Fetched {request.shown} ({body.stat().st_size:,} bytes)", file=sys.__stderr__)
        return record

    def _fetch(self, request: Request, body: Path) -> Json:
        sent = {name: value for name, value in request.headers.items() if name not in _NOT_SENT}
        own = _Own(request.url, request.body or None, sent, method=request.method)
        with self.opener.open(own, timeout=SILENT_SECONDS) as response, body.open("wb") as file:
            shutil.copyfileobj(response, file)
            if response.length:
                raise ConnectionError("it was cut short")
        headers = [
            (name, value.replace(f"{self.mirror}/", f"{HUGGING_FACE}/"))
            for name, value in response.headers.items()
            if name.lower() not in _NOT_KEPT
        ]
        if request.method != "HEAD" and "Content-Length" not in response.headers:
            headers.append(("Content-Length", str(body.stat().st_size)))
        headers.append(("Connection", "close"))
        return {"status": response.status, "reason": response.reason, "headers": headers}


def _moved(url: str, old: str, new: str) -> str:
    return new + url.removeprefix(old) if url.startswith(f"{old}/") else url


def _opener() -> urllib.request.OpenerDirector:
    """It follows no redirect and raises for no status: those are for the package's own client."""
    proxies = urllib.request.getproxies()
    for_all = dict.fromkeys(("http", "https"), proxies["all"]) if "all" in proxies else {}
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler(for_all | proxies))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    return opener
