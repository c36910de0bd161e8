"""Have Python's HTTP clients ask the recorded responses first.

Each is met just above its connections, so that redirects, cookies and decoding stay its own work.
"""

import contextlib
import functools
import importlib
import io
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from types import SimpleNamespace
from typing import Any

from .. import imports
from .responses import Request, Response, Responses

CHUNK = 1024 * 1024


def divert(responses: Responses) -> None:
    hooks = {name: functools.partial(hook, responses) for name, hook in _HOOKS.items()}
    for name in hooks.keys() & sys.modules.keys():
        hooks.pop(name)(sys.modules[name])
    imports.run_after(hooks)


def _ask(
    responses: Responses, request: Request, failure: Callable[[Any], Exception]
) -> Response | None:
    try:
        return responses.answer(request)
    except ConnectionError as error:
        raise failure(str(error)) from None


def _as_received(response: Response, method: str) -> Any:
    connection = SimpleNamespace(makefile=lambda mode: io.BytesIO(response.head))
    received = importlib.import_module("http.client").HTTPResponse(connection, method=method)
    received.begin()
    received.fp = response.body.open("rb")
    return received


def _urllib(responses: Responses, module: Any) -> None:
    original = module.AbstractHTTPHandler.do_open

    def do_open(self: Any, kind: Any, asked: Any, **options: Any) -> Any:
        request = Request.of(asked.get_method(), asked.full_url, asked.header_items(), asked.data)
        is_ours = hasattr(asked, "is_the_recorders")
        if is_ours or not (response := _ask(responses, request, module.URLError)):
            return original(self, kind, asked, **options)
        received = _as_received(response, request.method)
        received.url, received.msg = asked.full_url, received.reason
        return received

    module.AbstractHTTPHandler.do_open = do_open


def _requests(responses: Responses, module: Any) -> None:
    original = module.HTTPAdapter.send

    def send(self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        ours = Request.of(request.method, request.url, request.headers.items(), request.body)
        if not (response := _ask(responses, ours, module.ConnectionError)):
            return original(self, request, *args, **kwargs)
        received = _as_received(response, ours.method)
        raw = importlib.import_module("urllib3").HTTPResponse(
            *(received, response.headers, response.status, 11),
            reason=response.reason,
            preload_content=False,
            decode_content=False,
            original_response=received,
            request_method=ours.method,
        )
        return self.build_response(request, raw)

    module.HTTPAdapter.send = send


def _httpx(responses: Responses, module: Any) -> None:
    blocking = module.HTTPTransport.handle_request
    awaited = module.AsyncHTTPTransport.handle_async_request

    class Stream(module.SyncByteStream, module.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, response: Response) -> None:
            self.response = response

        def __iter__(self) -> Iterator[bytes]:
            with self.response.body.open("rb") as file:
                while chunk := file.read(CHUNK):
                    yield chunk

        async def __aiter__(self) -> AsyncIterator[bytes]:
            for chunk in self:
                yield chunk

    def answer(asked: Any) -> Any:
        body = getattr(asked, "_content", b"")
        request = Request.of(asked.method, str(asked.url), asked.headers.items(), body)
        if response := _ask(responses, request, module.ConnectError):
            headers = [(n.encode("latin-1"), v.encode("latin-1")) for n, v in response.headers]
            return module.Response(response.status, headers=headers, stream=Stream(response))
        return None

    async def handle_async_request(self: Any, request: Any) -> Any:
        return answer(request) or await awaited(self, request)

    module.HTTPTransport.handle_request = lambda self, asked: answer(asked) or blocking(self, asked)
    module.AsyncHTTPTransport.handle_async_request = handle_async_request


def _aiohttp(responses: Responses, module: Any) -> None:
    """Its responses cannot be made from outside, so it gets a connection that sends one."""
    original = module.TCPConnector._create_connection
    sending = set()

    async def create_connection(self: Any, asked: Any, *args: Any, **kwargs: Any) -> Any:
        request = Request.of(asked.method, str(asked.url), asked.headers.items(), b"")
        if not (response := _ask(responses, request, module.ClientConnectionError)):
            return await original(self, asked, *args, **kwargs)
        near, far = socket.socketpair()
        sending.add(task := self._loop.create_task(_send(self._loop, far, response)))
        task.add_done_callback(sending.discard)
        return (await self._loop.create_connection(self._factory, sock=near))[1]

    module.TCPConnector._create_connection = create_connection


async def _send(loop: Any, connection: socket.socket, response: Response) -> None:
    with connection, response.body.open("rb") as file, contextlib.suppress(ConnectionError):
        connection.setblocking(False)
        await loop.sock_recv(connection, CHUNK)
        await loop.sock_sendall(connection, response.head)
        while chunk := file.read(CHUNK):
            await loop.sock_sendall(connection, chunk)


def _tqdm(responses: Responses, module: Any) -> None:
    """A download's progress bar would leave a thread and a semaphore, which stop forking."""
    if responses.folder:
        module.tqdm.monitor_interval = 0
        module.TqdmDefaultWriteLock.mp_lock = None


_HOOKS = {
    "urllib.request": _urllib,
    "requests.adapters": _requests,
    "httpx._transports.default": _httpx,
    "httpx2._transports.default": _httpx,
    "aiohttp.connector": _aiohttp,
    "tqdm.std": _tqdm,
}
