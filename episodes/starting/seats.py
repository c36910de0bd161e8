"""The room that episodes take: in their player's quota, and on this gateway."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef

from accounts import quotas
from accounts.models import Owner, User
from episodes import outages
from episodes.models import Episode, Status
from nodes.models import Seat
from rollyard import HubError
from sandboxes.forks import Forks


class IdUsed(HubError):
    def __init__(self) -> None:
        hint = "An id serves one episode."
        super().__init__(400, "session_exists", "Session already exists.", hint)


class Seats:
    """A seat is held from before an episode's first process starts until its last one ends.

    Where there are several gateways, those of a player who has a quota are rows too.
    """

    def __init__(self, forks: Forks, spawn: Callable[[Coroutine[Any, Any, None]], None]) -> None:
        self._forks = forks
        self._spawn = spawn
        self._by_player: defaultdict[int, set[UUID]] = defaultdict(set)
        self._booked: set[UUID] = set()
        self._leaving: set[UUID] = set()

    async def admit(self, player: User, ids: Collection[UUID]) -> None:
        """Seat all of them or none, so that two groups never each wait for the other's half."""
        quota = quotas.live_episodes(player.owner)
        self._require_room(player, ids, quota)
        for id in ids:
            self.take(player.id, id, booked=settings.HAS_PEERS and quota is not None)
        if settings.HAS_PEERS and quota is not None:
            try:
                await asyncio.to_thread(_book, player, ids, quota, set(self._leaving))
            except BaseException:
                for id in ids:
                    self.leave(player.id, id)
                raise

    def take(self, player_id: int, id: UUID, *, booked: bool) -> None:
        self._by_player[player_id].add(id)
        self._forks.hold(id.hex)
        if booked:
            self._booked.add(id)

    def leave(self, player_id: int, id: UUID) -> bool:
        """Whether the seat was still held."""
        if held := id in self._by_player[player_id]:
            self._by_player[player_id].remove(id)
            self._forks.let_go(id.hex)
        if id in self._booked:
            self._booked.remove(id)
            self._leaving.add(id)
            self._spawn(self._cancel_booking(id))
        return held

    def _require_room(self, player: User, ids: Collection[UUID], quota: int | None) -> None:
        if any(self._forks.has(id.hex) for id in ids):
            raise IdUsed
        most = settings.GATEWAY_CAPACITY if quota is None else min(quota, settings.GATEWAY_CAPACITY)
        if len(ids) > most > 0:
            detail = (
                f"This can never start: it takes {len(ids):,} episodes and sandboxes at once, "
                f"and you may run {most:,}."
            )
            hint = "Ask for a smaller group, or ask the hub's operator for more room."
            raise HubError(422, "invalid", detail, hint)
        if quota is not None and len(self._by_player[player.id]) + len(ids) > quota:
            raise _at_quota(quota)
        self._forks.require_room(len(ids))

    async def _cancel_booking(self, id: UUID) -> None:
        await outages.outlast(Seat.objects.filter(id=id, gateway=settings.GATEWAY_NAME).delete)
        self._leaving.discard(id)


def clear_bookings() -> None:
    """Those that this gateway's last life held for anything but a running episode."""
    running = Episode.objects.filter(id=OuterRef("id"), status=Status.RUNNING)
    Seat.objects.filter(~Exists(running), gateway=settings.GATEWAY_NAME).delete()


@transaction.atomic
def _book(player: User, ids: Collection[UUID], quota: int, leaving: set[UUID]) -> None:
    Owner.objects.select_for_update(no_key=True).get(id=player.owner.id)
    # A player who was told that an episode has ended may start the next, on any gateway.
    ended = Episode.objects.filter(id=OuterRef("id")).exclude(status=Status.RUNNING)
    held = Seat.objects.filter(~Exists(ended), player=player).exclude(id__in=[*leaving, *ids])
    if held.count() + len(ids) > quota:
        raise _at_quota(quota)
    seats = [Seat(id=id, player=player, gateway=settings.GATEWAY_NAME) for id in ids]
    Seat.objects.bulk_create(seats, ignore_conflicts=True)


def _at_quota(quota: int) -> HubError:
    detail = f"You are at your quota of live episodes, which is {quota:,}."
    return HubError(
        429, "quota_exceeded", detail, "Close some, or ask the hub's operator for more."
    )
