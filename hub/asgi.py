"""One origin for everything: the step path as plain ASGI, and Django for the rest."""

# ruff: noqa: E402 - the parts can be imported only once Django is set up.

import asyncio
import functools
import gc
import os
import re
from typing import cast

from django.core.asgi import get_asgi_application
from django.utils.http import parse_header_parameters
from starlette.types import ASGIApp, Message, Receive, Scope, Send

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hub.settings")
django = cast(ASGIApp, get_asgi_application())

from django.conf import settings

from environments.outages import full_disk_reported
from episodes import tending
from episodes.doors.http import Exchange, too_large
from episodes.doors.mcp.door import McpDoor
from episodes.doors.ors.door import OrsDoor
from episodes.doors.porter import Door, Porter
from episodes.doors.rest.door import RestDoor
from episodes.gateway import Gateway
from hub import unspooled
from hub.monitoring.scraping import MetricsDoor
from nodes import logs
from nodes.connections import DatabaseThreads
from recordings.door import ProxyDoor
from rollyard import HubError

UPLOAD_PATHS = ("/api/v1/releases", "/api/v1/tables", "/publish/", "/pypi/")
# It may have gigabytes, and its view holds it to its owner's quota.
CHECKPOINT_FILE = re.compile("/api/v1/training/[^/]+/checkpoints/[^/]+/files/")


class Application:
    doors: tuple[Door, ...]
    porter: Porter
    metrics: MetricsDoor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        logs.episode.set(None)  # uvicorn may pass on the context of the request before.
        exchange = Exchange(scope, receive, send)
        for door in self.doors:
            if door.serves(exchange):
                await exchange.serve(functools.partial(self.porter.see_through, door))
                return
        if exchange.path == "/health":
            await exchange.reply({"status": "ok"})
        elif exchange.path == "/metrics":
            await exchange.serve(self.metrics)
        else:
            await _to_django(exchange, scope, receive)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        # Each of these threads keeps a database connection open.
        asyncio.get_running_loop().set_default_executor(DatabaseThreads(4, "database"))
        gateway = Gateway()
        await gateway.open()
        tending.begin(gateway)
        self.porter = Porter(gateway)
        self.doors = RestDoor(gateway), OrsDoor(gateway), McpDoor(gateway), ProxyDoor(gateway)
        self.metrics = MetricsDoor(gateway)
        self.metrics.open()
        _tune_collector()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await gateway.close()
        self.metrics.close()
        await send({"type": "lifespan.shutdown.complete"})


def _tune_collector() -> None:
    gc.freeze()  # Or every full collection would walk all of Django, in the middle of a step.
    # Requests in flight hold thousands of objects, none of them garbage. At the default of 700,
    # looking through them took a third of a busy gateway's time.
    gc.set_threshold(50_000)


async def _to_django(exchange: Exchange, scope: Scope, receive: Receive) -> None:
    """Django spools a whole body before any view runs, so its size is capped out here."""
    is_upload = exchange.path.startswith(UPLOAD_PATHS) or exchange.path == "/api/v1/curricula"
    largest = settings.LARGEST_UPLOAD_BYTES if is_upload else settings.LARGEST_REQUEST_BYTES
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > largest:
            raise too_large(largest)
        return message

    try:
        _check_media_types(exchange)
        if exchange.method == "PUT" and CHECKPOINT_FILE.match(exchange.path):
            await unspooled.serve(django, scope, receive, exchange.send)
            return
        if int(exchange.header(b"content-length") or 0) > largest:
            raise too_large(largest)
        with full_disk_reported():
            await django(scope, counted, exchange.send)
    except HubError as error:
        await exchange.refuse(error)


def _check_media_types(exchange: Exchange) -> None:
    """Django raises on a parameter in an encoding that it lacks, before any handler is in place."""
    try:
        for media_type in exchange.header(b"content-type"), *exchange.header(b"accept").split(","):
            parse_header_parameters(media_type)
    except (ValueError, LookupError):
        detail = "Content-Type or Accept has a parameter that cannot be read."
        raise HubError(400, "malformed", detail, "Send the media type alone.") from None


application = Application()
