"""A `Chat` that leaves its episode's tokens in a recording."""

import asyncio
import contextlib
from typing import Self

from evaluations.harness.proxy import Proxy
from inference import replies
from inference.shapes import Completion, Json
from rollyard import AsyncClient, HubError
from rollyard._client import background
from rollyard._client.clients import START_SECONDS
from rollyard._client.seats import PARTING_SECONDS

# In dollars for a million tokens read, and written.
Prices = tuple[float | None, float | None]


class RecordedChat:
    """The recording opens with the first call, and closes with the `async with`.

    `wanted` is the body of `POST recordings`. A `HubError` of 4xx means that the hub will not
    record the call, and leaves the episode running. Without `keeps_reasoning` the model never
    reads its earlier reasoning, as at a chat endpoint, and so each turn after some forks.
    """

    def __init__(
        self,
        client: AsyncClient,
        wanted: Json,
        prices: Prices = (None, None),
        *,
        keeps_reasoning: bool = True,
    ) -> None:
        self.id: str | None = None
        self._connection = client._connection
        self._wanted = wanted
        self._prices = prices
        self._keeps_reasoning = keeps_reasoning
        self._is_afresh = False
        self._proxy: Proxy | None = None
        # Each reply's calls as they were written, by the id of its first.
        self._written: dict[str, list[Json]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is not asyncio.CancelledError:  # One that is left open closes when it is idle.
            await self._part("POST", "/close")

    async def __call__(self, request: Json) -> Completion:
        document = await (await self.open()).complete(self._as_sent(request))
        reply = replies.completion(document, *self._prices)
        self._is_afresh |= bool(reply.reasoning) and not self._keeps_reasoning
        if reply.calls:
            self._written[reply.calls[0].id] = document["choices"][0]["message"]["tool_calls"]
        return reply

    async def open(self) -> Proxy:
        """It may take minutes, if the hub has yet to download the tokenizer."""
        if not self._proxy:
            opened = await self._connection.post("recordings", self._wanted, seconds=START_SECONDS)
            self.id, self._proxy = opened["id"], Proxy(self._connection, opened)
        return self._proxy

    async def discard(self) -> None:
        """For an episode that goes on without it, whose reward is not for these tokens alone."""
        await self._part("DELETE")
        self.id = None

    def _as_sent(self, request: Json) -> Json:
        if self._is_afresh:
            return request | {"history": "template"}
        return request | {"messages": list(map(self._as_written, request["messages"]))}

    def _as_written(self, message: Json) -> Json:
        """The harness tidies malformed calls for strict endpoints, which here would be an edit."""
        calls = message.get("tool_calls")
        written = calls and self._written.get(calls[0]["id"])
        return message | {"tool_calls": written} if written else message

    async def _part(self, method: str, below: str = "") -> None:
        if self.id:
            parting = background.run(
                self._connection._persist(method, f"recordings/{self.id}{below}")
            )
            with contextlib.suppress(HubError, TimeoutError):
                await asyncio.wait_for(parting, PARTING_SECONDS)
