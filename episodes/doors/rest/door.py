"""Which request goes to which route."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from accounts import access
from accounts.models import Scope
from episodes import outages
from episodes.doors.http import Exchange
from episodes.doors.rest import playing, replaying, requests, starting
from episodes.doors.rest.visits import Visit
from episodes.gateway import Gateway


class Route(NamedTuple):
    serve: Callable[[Visit], Awaitable[object]]
    body: type | None = None
    status: int = 200


# All are POST, under /api/v1/.
ROUTES = {
    "episodes": Route(starting.episode, requests.NewEpisode, 201),
    "groups": Route(starting.group, requests.NewGroup, 201),
    "episodes/{id}/steps": Route(playing.step, requests.NewStep),
    "episodes/{id}/ping": Route(playing.ping),
    "episodes/{id}/close": Route(playing.close, requests.Closing),
    "episodes/{id}/replay": Route(replaying.replay, requests.NewReplay),
    "episodes/{id}/branch": Route(replaying.branch, requests.NewBranch, 201),
}
BELOW_AN_EPISODE = tuple(path.rpartition("/")[2] for path in ROUTES if "{id}" in path)

_BELOW = "|".join(BELOW_AN_EPISODE)
_PATH = re.compile(f"/api/v1/(?:(episodes|groups)|episodes/([^/]+)/({_BELOW}))/?")


class RestDoor:
    patience = 5.0

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self._waiting: set[Exchange] = set()
        gateway.spawn(self._release_in_outages())

    @staticmethod
    def serves(exchange: Exchange) -> bool:
        return exchange.method == "POST" and _PATH.fullmatch(exchange.path) is not None

    async def __call__(self, exchange: Exchange) -> None:
        user = await self.gateway.callers.admit(exchange.key, exchange.method, exchange.path)
        access.require_scope(user, Scope.PLAY)
        match = _PATH.fullmatch(exchange.path)
        assert match
        top, named, below = match.groups("")
        route = ROUTES[top or f"episodes/{{id}}/{below}"]
        visit = Visit(exchange, self.gateway, user, named)
        self._waiting.add(exchange)
        try:
            document = await route.serve(visit)
        finally:
            self._waiting.discard(exchange)
        await exchange.reply(document, route.status)

    async def _release_in_outages(self) -> None:
        """A step that has run is stored when the journal can. Its retry then gets the reply."""
        journal = self.gateway.journal
        while True:
            was_stalled = bool(journal.obstacle)
            await asyncio.sleep(self.patience)
            while was_stalled and journal.obstacle and self._waiting:
                await self._waiting.pop().give_up(outages.cannot_store(journal.obstacle))
