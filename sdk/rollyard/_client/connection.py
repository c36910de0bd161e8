"""Requests to a hub, each sent until it is answered if it is safe to repeat."""

import asyncio
import json
import logging
import time
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import msgspec

from rollyard._client import background, retries
from rollyard._credentials import Credentials
from rollyard.errors import UNREACHABLE, HubError

logger = logging.getLogger("rollyard")

Json = dict[str, Any]
Result = TypeVar("Result")

CONNECT_SECONDS = 10
REPLY_SECONDS = 60
SECONDS_BETWEEN_WARNINGS = 30
# How the line begins that follows the last byte of a whole export.
RECEIPT = b"\nrollyard-export-complete "


class Setback(Exception):
    """A failure that may pass."""

    def __init__(self, error: HubError, retry_after: float = 0) -> None:
        self.error = error
        self.retry_after = retry_after

    @property
    def had_no_effect(self) -> bool:
        """Whether the request is known not to have run."""
        is_unsent = isinstance(self.__context__, aiohttp.ClientConnectorError)
        return is_unsent or self.error.status in (429, 503)


class Connection:
    def __init__(self, credentials: Credentials, patience: float) -> None:
        self.url = credentials.url
        self._patience = patience
        self._proxy = _proxy_for(self.url)
        self._headers = {
            "Authorization": f"Bearer {credentials.token}",
            "Content-Type": "application/json",
        }
        self._quiet_until = 0.0

    async def get(self, path: str, **query: Any) -> Json:
        given = {name: str(value) for name, value in query.items() if value is not None}
        return await background.run(self._persist("GET", path, params=given))

    async def pages(self, path: str, **query: Any) -> AsyncIterator[Json]:
        """Only the query of `next` is used: behind a proxy, its host may not be this hub's."""
        while True:
            yield (page := await self.get(path, **query))
            if not page["next"]:
                return
            query = dict(parse_qsl(urlsplit(page["next"]).query))

    async def post(
        self, path: str, body: Json | None = None, *, seconds: float = REPLY_SECONDS
    ) -> Json:
        """`seconds` is how long the hub may be silent before the connection counts as dropped."""
        return await background.run(self._persist("POST", path, seconds, data=encode(body or {})))

    async def post_once(self, path: str, body: Json, *, seconds: float) -> Json:
        """For what a second try might make twice. It is sent again only if it cannot have run."""

        async def attempt() -> Json:
            try:
                return await self._send("POST", path, seconds, data=encode(body))
            except Setback as setback:
                raise setback if setback.had_no_effect else setback.error from None

        return await background.run(self.outlast(attempt))

    async def export(self, path: str, **query: Any) -> bytes:
        """All of it, in memory. One that is cut off is asked for again."""
        given = {name: str(value) for name, value in query.items()} | {"receipt": "true"}

        async def attempt() -> bytes:
            response, content = await self._exchange("GET", path, REPLY_SECONDS, params=given)
            whole, receipt, _ = content.rpartition(RECEIPT)
            if response.status != 200:
                self._understand(response, content)
            if not receipt:
                raise Setback(HubError(0, UNREACHABLE, "An export was cut off."))
            return whole

        return await background.run(self.outlast(attempt))

    async def ping(self, path: str) -> Json:
        return await self._persist("POST", path, session=background.current().ping_session)

    async def _persist(
        self, method: str, path: str, seconds: float = REPLY_SECONDS, **options: Any
    ) -> Json:
        return await self.outlast(lambda: self._send(method, path, seconds, **options))

    async def outlast(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Try again after each `Setback`, for as long as its patience lasts."""
        backoff = None
        while True:
            try:
                return await attempt()
            except Setback as setback:
                backoff = backoff or retries.Backoff(self._patience)
                if (rest := backoff.rest(setback.retry_after)) is None:
                    raise setback.error from None
                self._warn(setback.error)
            await asyncio.sleep(rest)

    async def _send(self, method: str, path: str, seconds: float, **options: Any) -> Json:
        return self._understand(*await self._exchange(method, path, seconds, **options))

    async def _exchange(
        self,
        method: str,
        path: str,
        seconds: float,
        session: aiohttp.ClientSession | None = None,
        **options: Any,
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        try:
            async with (session or background.current().session).request(
                method,
                f"{self.url}/api/v1/{path}",
                headers=self._headers,
                proxy=self._proxy,
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=seconds),
                allow_redirects=False,
                **options,
            ) as response:
                return response, await response.read()
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            detail = f"{self.url} is not a hub's address."
            raise HubError(0, UNREACHABLE, detail, "Begin it with http:// or https://.") from None
        except aiohttp.ClientSSLError as error:
            raise self._unreachable(error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Setback(self._unreachable(error)) from None

    def _understand(self, response: aiohttp.ClientResponse, content: bytes) -> Json:
        try:
            document = msgspec.json.decode(content or b"{}", type=Json)
            if 200 <= response.status < 300:
                return document
            error = HubError(response.status, *(document[k] for k in ("code", "detail", "hint")))
        except (ValueError, KeyError):
            detail = f"{self.url} answered {response.status}, and not as a hub would."
            error = HubError(response.status, UNREACHABLE, detail)
        if response.status in retries.PASSING_STATUSES or error.code in retries.PASSING_CODES:
            raise Setback(error, retries.seconds_asked(response.headers.get("Retry-After", "")))
        raise error

    def _unreachable(self, error: Exception) -> HubError:
        detail = f"The hub at {self.url} could not be reached: {str(error) or repr(error)}."
        return HubError(0, UNREACHABLE, detail, "Is it running? See ROLLYARD_URL.")

    def _warn(self, error: HubError) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + SECONDS_BETWEEN_WARNINGS
            logger.warning("%s Trying again, for up to %g seconds.", error.detail, self._patience)


def encode(document: Json) -> bytes:
    """Not with msgspec, which would quietly turn a NaN into a null. Half a character is a `?`."""
    return json.dumps(document, ensure_ascii=False, default=_plain).encode(errors="replace")


def _plain(value: Any) -> Any:
    """A trainer's indexes and seeds are often NumPy's or torch's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _proxy_for(url: str) -> str | None:
    """Asked once. aiohttp would ask again for every request, in a thread."""
    parts = urlsplit(url)
    if urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)
