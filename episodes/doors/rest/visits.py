"""One request at the REST door, from a caller who may play."""

import asyncio
from dataclasses import dataclass
from uuid import UUID

from accounts.models import User
from episodes.doors.http import Exchange
from episodes.gateway import Gateway
from episodes.live import LiveEpisode
from episodes.models import Episode
from nodes.placement import Wish
from rollyard import HubError


@dataclass(slots=True)
class Visit:
    exchange: Exchange
    gateway: Gateway
    user: User
    named: str  # The episode in the path, if there is one.

    @property
    def id(self) -> UUID:
        try:
            return UUID(self.named)
        except ValueError:
            raise self.not_found() from None

    async def live(self) -> LiveEpisode | None:
        id = self.id
        if not self.gateway.holds(id):
            await self.gateway.router.locate(id, self.exchange.forwarded)
        return self.found(id)

    def found(self, id: UUID) -> LiveEpisode | None:
        """Any request shows that its client is back, since one that gives up can say so."""
        if episode := self.gateway.find(id, self.user):
            # Or its user could answer in the model's place, or close one that is going badly.
            if "job" in episode.record.config and not self.user.token_job:
                hint = "To stop it, cancel its evaluation."
                raise HubError(403, "forbidden", "A job of the hub is playing this episode.", hint)
            job = episode.record.config.get("job")
            if self.user.confinement and job != str(self.user.token_job):
                raise self.not_found()
            episode.awaits_client = False
        return episode

    async def place(self, wish: Wish, id: UUID | None = None) -> None:
        """Return if it is for this gateway to start. Every retry of an id goes to the same one."""
        if id is None:
            self.gateway.router.place(wish, self.exchange.forwarded)
        elif not self.gateway.forks.has(id.hex):
            await self.gateway.router.locate(id, self.exchange.forwarded, wish)

    async def stored(self) -> Episode:
        """The caller's own episode."""
        return await asyncio.to_thread(self.find_stored)

    def find_stored(self) -> Episode:
        if record := Episode.objects.played_by(self.user).for_display().filter(id=self.id).first():
            return record
        raise self.not_found()

    def not_found(self) -> HubError:
        hint = "Use the `id` that starting the episode gave, with a token of the same user."
        return HubError(404, "not_found", f"You have no episode {self.named[:100]}.", hint)
