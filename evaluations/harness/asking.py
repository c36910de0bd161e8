"""The model calls of one episode: their seeds, and what they have used."""

import contextlib
import hashlib
from collections.abc import Awaitable, Callable

from episodes.shapes import Aside, Turn
from evaluations.definitions import Harness
from inference.shapes import Completion, ContextFull, Json, Usage

Chat = Callable[[Json], Awaitable[Completion]]

# A limit meant for short answers must not cut the notes short.
LEAST_ASIDE_TOKENS = 1024
LONGEST_FINISH_REASON = 100


class OutOfTokens(Exception):
    pass


class Asker:
    def __init__(self, chat: Chat, settings: Harness, place: str) -> None:
        self.usage = Usage()
        self._chat = chat
        self._settings = settings
        self._place = place
        self._asides: list[Aside] = []

    async def act(self, seq: int, messages: list[Json], tools: list[Json]) -> Completion:
        request = {"messages": messages} | ({"tools": tools} if tools else {})
        return await self._ask(request, self._settings.max_tokens, str(seq))

    async def aside(self, seq: int, purpose: str, messages: list[Json]) -> str:
        most = self._settings.max_tokens and max(self._settings.max_tokens, LEAST_ASIDE_TOKENS)
        reply = await self._ask({"messages": messages}, most, f"{seq}/{len(self._asides)}")
        self._asides.append(Aside(purpose, reply.text, reply.usage))
        return reply.text

    def account_for(self, reply: Completion) -> Turn:
        """With the asides since the last turn."""
        asides, self._asides = self._asides, []
        reason = reply.finish_reason[:LONGEST_FINISH_REASON]
        return Turn(reply.usage, reply.reasoning, reason, asides)

    async def _ask(self, request: Json, most_tokens: int | None, name: str) -> Completion:
        budget = self._settings.max_episode_tokens
        if budget and self.usage.input_tokens + self.usage.output_tokens >= budget:
            raise OutOfTokens
        request["seed"] = seed_of(f"{self._place}/{name}")
        if self._settings.temperature is not None:
            request["temperature"] = self._settings.temperature
        reply = await self._within(most_tokens, request)
        self.usage += reply.usage
        return reply

    async def _within(self, most_tokens: int | None, request: Json) -> Completion:
        """Some endpoints refuse a limit that exceeds the room left, which is then limit enough."""
        if most_tokens:
            with contextlib.suppress(ContextFull):
                return await self._chat(request | {"max_tokens": most_tokens})
        return await self._chat(request)


def seed_of(place: str) -> int:
    """Of 31 bits, which every endpoint and every random generator takes."""
    return int.from_bytes(hashlib.sha256(place.encode()).digest()[:4]) >> 1
