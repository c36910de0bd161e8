"""The room that an episode's sandboxes take: a seat each, as an episode has."""

import asyncio
import hashlib
from uuid import UUID
from weakref import WeakKeyDictionary

from django.conf import settings

from accounts.models import User
from episodes import outages
from episodes.playables import Playable
from episodes.shapes import Fault
from episodes.starting.seats import Seats
from rollyard import HubError

# How many a release's episodes have turned out to need, when there was no room for them.
_needed: WeakKeyDictionary[Playable, int] = WeakKeyDictionary()


class NoRoom(Fault):
    """The hub could not give a running episode a sandbox just then."""


def process_name(episode: str, slot: int) -> str:
    return hashlib.sha256(f"{episode}/{slot}".encode()).hexdigest()[:32]


def process_names(episode: str) -> list[str]:
    """The process of this name, and those that its sandboxes may have."""
    return [episode, *(process_name(episode, slot) for slot in range(settings.SANDBOXES_EACH))]


class Seating:
    """A seat is kept until the episode ends, so that a grader's sandbox can follow the agent's."""

    def __init__(self, seats: Seats, player: User | int) -> None:
        self._seats = seats
        self._player = player
        self._player_id = player if isinstance(player, int) else player.id
        self._held: set[UUID] = set()

    def reserve(self, episode: str, playable: Playable) -> list[UUID]:
        """Admitted with the episode, these keep a group from starting in half of its room."""
        count = max(playable.release.manifest.harness.sandboxes, _needed.get(playable, 0))
        slots = range(min(count, settings.SANDBOXES_EACH))
        self._held = {UUID(process_name(episode, slot)) for slot in slots}
        return list(self._held)

    async def admit(self, name: str, playable: Playable) -> None:
        if UUID(name) in self._held:
            return
        try:
            await self._seats.admit(await self._find_player(), [UUID(name)])
        except HubError:
            _needed[playable] = max(_needed.get(playable, 0), len(self._held) + 1)
            raise
        self._held.add(UUID(name))

    async def resume(self, name: str, playable: Playable) -> None:
        """For a sandbox that exists already, whether or not there is room for it."""
        try:
            await self.admit(name, playable)
        except (HubError, *outages.ERRORS):
            self._seats.take(self._player_id, UUID(name), booked=False)
            self._held.add(UUID(name))

    def leave(self) -> None:
        while self._held:
            self._seats.leave(self._player_id, self._held.pop())

    async def _find_player(self) -> User:
        if isinstance(self._player, int):
            users = User.objects.select_related("owner")
            self._player = await asyncio.to_thread(users.get, id=self._player)
        return self._player
