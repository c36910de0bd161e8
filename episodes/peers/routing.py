"""Decide where a request is served. A door asks before it does anything for an episode."""

import asyncio
import random
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from uuid import UUID

from django.conf import settings

from accounts.models import User
from environments.lookup import Reference
from episodes.peers import claims
from episodes.peers.claims import Holder
from episodes.peers.roster import Roster
from episodes.playthrough import RUNNING
from nodes import placement
from nodes.placement import Peer, Wish
from rollyard import HubError

MOST_REMEMBERED = 200_000


class Elsewhere(Exception):
    """The request is for that gateway. With none, things are on the move: ask again."""

    def __init__(self, peer: Peer | None = None, id: UUID | None = None) -> None:
        self.peer = peer
        self.id = id


class Router:
    """`forwarded` says that another gateway sent the request here, having chosen already."""

    def __init__(
        self, roster: Roster, here: Callable[[], Peer], adopt: Callable[[UUID], Awaitable[None]]
    ) -> None:
        self._roster = roster
        self._here = here
        self._adopt = adopt
        self._remembered: OrderedDict[UUID, str] = OrderedDict()
        self._chance = random.Random()

    def place(self, wish: Wish, forwarded: bool) -> None:
        """Return if something that has no id yet should start here."""
        if peer := self._choose(wish, forwarded):
            raise Elsewhere(peer)

    async def locate(self, id: UUID, forwarded: bool, wish: Wish | None = None) -> None:
        """Return if an id that this gateway does not hold is its to serve all the same.

        With a wish the request may start the episode, so the id is claimed for some gateway.
        """
        if not settings.HAS_PEERS:
            if wish and self._roster.is_draining and not await asyncio.to_thread(claims.find, id):
                raise _draining()
            return
        if not forwarded and (peer := self._roster.others.get(self._remembered.get(id, ""))):
            raise Elsewhere(peer, id)
        holder = await self._find_or_claim(id, forwarded, wish)
        if holder is None:
            return
        if peer := await self._peer(holder.gateway):
            self._remember(id, peer)
            raise Elsewhere(peer, id)
        if holder.status == RUNNING:
            await self._take_over(id, holder.gateway)
        elif wish and not holder.status:
            await self._start_or_hand_on(id, holder.gateway, wish)

    async def claim(self, id: UUID) -> None:
        """For an id that this gateway has just made."""
        if settings.HAS_PEERS:
            await asyncio.to_thread(claims.find, id, settings.GATEWAY_NAME)

    def doubt(self, sent: Elsewhere) -> None:
        """That gateway did not serve it."""
        if sent.id:
            self._remembered.pop(sent.id, None)
        elif sent.peer:
            sent.peer.is_open = False  # Until it is heard of again.

    async def _find_or_claim(self, id: UUID, forwarded: bool, wish: Wish | None) -> Holder | None:
        if wish is None:
            return await asyncio.to_thread(claims.find, id)
        best = self._best(wish, forwarded)
        holder = await asyncio.to_thread(claims.find, id, (best or self._here()).name)
        if best and holder and holder.gateway != best.name:
            best.load -= wish.size  # Or a retry would itself fill the room that it waits for.
        return holder

    async def _take_over(self, id: UUID, holder: str) -> None:
        if holder != settings.GATEWAY_NAME and not self._here().fits(Wish()):
            raise Elsewhere(self._best(Wish(), forwarded=False))
        await self._adopt(id)
        raise Elsewhere

    async def _start_or_hand_on(self, id: UUID, holder: str, wish: Wish) -> None:
        is_mine = holder == settings.GATEWAY_NAME
        peer = self._choose(wish, forwarded=is_mine)
        if peer or not is_mine:
            successor = peer.name if peer else settings.GATEWAY_NAME
            await asyncio.to_thread(claims.hand_on, id, holder, successor)
            raise Elsewhere

    def _choose(self, wish: Wish, forwarded: bool) -> Peer | None:
        """None means here. If there is no room here either, starting says so."""
        best = self._best(wish, forwarded)
        if best is None and self._roster.is_draining:
            raise _draining()
        return None if best is None or best.name == settings.GATEWAY_NAME else best

    def _best(self, wish: Wish, forwarded: bool) -> Peer | None:
        """The wish is counted in its load, until that is heard of again."""
        here = self._here()
        if forwarded and here.fits(wish):
            return here
        if best := placement.choose(wish, here, list(self._roster.others.values()), self._chance):
            best.load += wish.size
        return best

    async def _peer(self, name: str) -> Peer | None:
        """None for this gateway, and for one that has gone."""
        is_news = name != settings.GATEWAY_NAME and name not in self._roster.others
        if is_news and await asyncio.to_thread(self._roster.standing().filter(name=name).exists):
            await self._roster.refresh()
        return self._roster.others.get(name)

    def _remember(self, id: UUID, peer: Peer) -> None:
        self._remembered[id] = peer.name
        if len(self._remembered) > MOST_REMEMBERED:
            self._remembered.popitem(last=False)


def wish_for(environment: str, player: User, size: int = 1) -> Wish:
    reference = Reference.parse(environment, default_owner=player.username)
    return Wish(f"{reference.owner}/{reference.name}", size)


def _draining() -> HubError:
    detail = "This node is draining, and no other has room."
    return HubError(429, "hub_full", detail, "Try again shortly.")
