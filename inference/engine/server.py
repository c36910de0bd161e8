"""The engine's HTTP routes."""

import asyncio
import contextlib
import hmac
import logging
import signal
import socket
from collections.abc import AsyncIterator, Callable
from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from inference.engine import addresses, replies, requests
from inference.engine.engine import Engine, Order
from inference.engine.shapes import Json, Step, Version
from inference.engine.versions import Kind
from rollyard import HubError

logger = logging.getLogger(__name__)

LARGEST_BODY = 8 * 2**20
_ROUTES = "It has POST /v1/chat/completions, POST /v1/completions, GET /v1/models and GET /health."
_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}


class Routes:
    def __init__(self, engine: Engine, key: str | None) -> None:
        self._engine = engine
        self._key = key

    def application(self) -> web.Application:
        application = web.Application(client_max_size=LARGEST_BODY, middlewares=[self._guard])
        application.router.add_get("/health", self._health)
        application.router.add_get("/v1/models", self._models)
        application.router.add_get("/v1/models/{name:.+}", self._model)
        application.router.add_post("/v1/chat/completions", self._chat)
        application.router.add_post("/v1/completions", self._complete)
        for path, handler in {
            "/v1/load_lora_adapter": partial(self._load, "adapter", requests.LoadAdapter),
            "/v1/unload_lora_adapter": partial(self._unload, requests.UnloadAdapter),
            "/v1/load_checkpoint": partial(self._load, "checkpoint", requests.Load),
            "/v1/unload_checkpoint": partial(self._unload, requests.Unload),
        }.items():
            application.router.add_post(path, handler)
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._check_key(request)
            return await handler(request)
        except Exception as error:
            refusal = _as_refusal(error, request)
            headers = {"Retry-After": "1"} if refusal.status in (429, 503) else None
            return _json(replies.error(refusal), refusal.status, headers)

    def _check_key(self, request: web.Request) -> None:
        if not self._key or request.path == "/health":
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        keys = (key.strip().encode(errors="surrogateescape") for key in (given, self._key))
        if not (hmac.compare_digest(*keys) and scheme.lower() == "bearer"):
            hint = "Send the engine's key as `Authorization: Bearer KEY`."
            raise HubError(401, "invalid_api_key", "The API key is missing or wrong.", hint)

    async def _health(self, request: web.Request) -> web.Response:
        if not self._engine.scheduler.alive:
            raise HubError(503, "stopped", "The engine has stopped. Its log has the cause.")
        return _json({"status": "ok"} | self._engine.scheduler.load)

    async def _models(self, request: web.Request) -> web.Response:
        return _json({"object": "list", "data": [*map(self._card, self._engine.versions.listed)]})

    async def _model(self, request: web.Request) -> web.Response:
        return _json(self._card(self._engine.versions.find(request.match_info["name"])))

    def _card(self, version: Version) -> Json:
        return {
            "id": version.name,
            "object": "model",
            "created": version.created,
            "owned_by": "rollyard",
            "parent": self._engine.name if version.number else None,
            "max_model_len": self._engine.scheduler.limits.context,
        }

    async def _load(
        self, kind: Kind, shape: type[requests.Load], request: web.Request
    ) -> web.Response:
        asked = requests.parse(await request.read(), shape)
        await self._engine.versions.load(kind, asked.name, asked.path, replace=asked.load_inplace)
        return web.Response(text=f"Success: {asked.name!r} is loaded.")

    async def _unload(self, shape: type[requests.Unload], request: web.Request) -> web.Response:
        asked = requests.parse(await request.read(), shape)
        await self._engine.versions.unload(asked.name)
        return web.Response(text=f"Success: {asked.name!r} is unloaded.")

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, self._engine.order_chat)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, self._engine.order_completion)

    async def _answer(
        self, request: web.Request, take_order: Callable[[bytes], Order]
    ) -> web.StreamResponse:
        order = await asyncio.to_thread(take_order, await request.read())
        with self._engine.running(order) as steps:
            if order.request.stream:
                return await _stream(request, order, steps)
            async for _ in steps:
                pass
        return _json(await asyncio.to_thread(order.reply.whole))


def run(
    engine: Engine, listener: socket.socket, key: str | None, on_ready: Callable[[], None]
) -> None:
    """Serve until SIGINT or SIGTERM."""

    async def serve() -> None:
        stop = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with serving(engine, listener, key):
            on_ready()
            await stop.wait()

    asyncio.run(serve())


@contextlib.asynccontextmanager
async def serving(engine: Engine, listener: socket.socket, key: str | None) -> AsyncIterator[None]:
    addresses.listen(listener)
    # Cancelling the handler of a client that hung up is what frees its place.
    application = Routes(engine, key).application()
    runner = web.AppRunner(application, handler_cancellation=True, shutdown_timeout=2)
    await runner.setup()
    engine.scheduler.start()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        yield
    finally:
        await asyncio.to_thread(engine.scheduler.stop)
        await runner.cleanup()


async def _stream(
    request: web.Request, order: Order, steps: AsyncIterator[Step]
) -> web.StreamResponse:
    first = await anext(steps)  # Until here, a failure can still have a status.
    response, reply = web.StreamResponse(headers=_STREAM), order.reply

    async def send(document: Json) -> None:
        await response.write(b"data: %s\n\n" % msgspec.json.encode(document))

    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        try:
            await send(reply.chunk(first))
            async for step in steps:
                await send(reply.chunk(step))
        except HubError as error:
            await send(replies.error(error))
            return response
        if order.request.stream_options and order.request.stream_options.include_usage:
            await send(reply.usage_chunk())
        await response.write(b"data: [DONE]\n\n")
    return response


def _as_refusal(error: Exception, request: web.Request) -> HubError:
    if isinstance(error, HubError):
        return error
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return HubError(413, "too_large", f"The request is larger than {LARGEST_BODY:,} bytes.")
    if isinstance(error, web.HTTPNotFound | web.HTTPMethodNotAllowed):
        detail = f"The engine has no route {request.method} {request.raw_path[:100]!a}."
        return HubError(error.status, "no_such_route", detail, _ROUTES)
    if isinstance(error, web.RequestPayloadError | ConnectionError):
        return HubError(400, "invalid_request", "The body could not be read.")
    logger.error("%s %s failed.", request.method, request.path, exc_info=error)
    return HubError(500, "internal", "The engine failed. Its log has the cause.")


def _json(document: Json, status: int = 200, headers: Json | None = None) -> web.Response:
    body = msgspec.json.encode(document)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
