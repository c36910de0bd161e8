"""The live episodes of one gateway process: starting, finding and taking them over."""

import asyncio
import contextvars
import logging
import os
import time
from collections import Counter
from collections.abc import Coroutine, Sequence
from typing import Any
from uuid import UUID

from django.conf import settings

from accounts.models import User
from episodes import outages, reporting
from episodes.live import LiveEpisode, Moved
from episodes.models import Episode, Recurrence
from episodes.peers.roster import Roster
from episodes.peers.routing import Router
from episodes.playables import Playable
from episodes.playthrough import RUNNING, Playthrough
from episodes.replaying import branching, provocation, recovery, replays
from episodes.replaying.replays import Script, Verdict
from episodes.rewards.grader import Grader
from episodes.runners import Faulted
from episodes.shells import process_names
from episodes.starting import admitting, seats
from episodes.starting.caches import Callers, Playables
from episodes.starting.seats import IdUsed, Seats
from episodes.starting.setups import Setup
from episodes.starting.tickets import Ticket
from episodes.storing import rows
from episodes.storing.journal import Conflict, Journal, NotStored
from episodes.worlds import entering, names
from inference.calling import Caller
from nodes import logs
from nodes.placement import Peer
from rollyard import HubError
from sandboxes import cgroups
from sandboxes.forks import Fork, Forks

logger = logging.getLogger(__name__)

MOST_REPORTED = 16


def new_id() -> UUID:
    """Ordered by time, so that the steps of live episodes sit together in the index."""
    return UUID(bytes=(time.time_ns() // 1_000_000).to_bytes(6) + os.urandom(10))


class Gateway:
    def __init__(self) -> None:
        self.forks = Forks()
        self.journal = Journal()
        self.callers = Callers()
        self.models = Caller()
        self.playables = Playables(self.forks)
        self.grader = Grader(self.playables, self.models, self.spawn)
        self.seats = Seats(self.forks, self.spawn)
        self.roster = Roster(self._describe, self._let_go_of_moved)
        self.router = Router(self.roster, self.as_peer, self.adopt)
        self.is_short_of_disk = False
        self._warm: list[str] = []
        self._live: dict[UUID, LiveEpisode] = {}
        self._background: set[asyncio.Task[None]] = set()

    @property
    def episodes(self) -> list[LiveEpisode]:
        return list(self._live.values())

    @property
    def obstacle(self) -> str:
        """Why nothing new can be stored, if that is so."""
        return outages.DISK_FULL if self.is_short_of_disk else self.journal.obstacle

    async def open(self) -> None:
        """Take over what this gateway's last life left running, or left to examine or to grade."""
        await self.roster.refresh()
        self.spawn(self.roster.keep_up())
        await asyncio.to_thread(seats.clear_bookings)
        survivors = await asyncio.to_thread(recovery.claim_own)
        theirs = {name for record in survivors for name in process_names(record.id.hex)}
        keys = self.forks.clear_leftovers(keep=theirs)
        cgroups.remove_empty(cgroups.of_episodes())
        for record in survivors:
            await self._take_over(record, keys)
        for record in await asyncio.to_thread(recovery.own_unexamined):
            await self.examine(record)
        await self.grader.resume()

    async def close(self) -> None:
        """Stop serving. The episodes' processes stay, for the next gateway."""
        for task in self._background:
            task.cancel()
        await self.models.close()
        await asyncio.to_thread(self.journal.close)

    async def start(self, ticket: Ticket) -> LiveEpisode:
        (episode,) = await self.start_together([ticket])
        return episode

    async def start_together(self, tickets: Sequence[Ticket]) -> list[LiveEpisode]:
        """Tickets that differ only in their ids. All are started and stored, or none."""
        await admitting.check(tickets[0])
        await admitting.check_gradable(tickets[0], len(tickets))
        setups = [ticket.setup() for ticket in tickets]
        episodes = [
            LiveEpisode(ticket.record(setup), ticket.opening(), ticket.playable, self)
            for ticket, setup in zip(tickets, setups, strict=True)
        ]
        await _enter_world(tickets[0], [episode.record for episode in episodes])
        player = tickets[0].player
        reserved = [id for episode in episodes for id in episode.shells.reserve(self.seats, player)]
        await self.seats.admit(player, [ticket.id for ticket in tickets] + reserved)
        outages_before = self.journal.outages
        try:
            await self._store_new(await _begin(episodes, setups, tickets[0].parent))
        except BaseException as error:
            for episode in episodes:
                episode.release()
            if isinstance(error, IdUsed):
                await asyncio.to_thread(entering.check_race, episodes[0].record)
            raise
        for episode in episodes:
            self._live[episode.record.id] = episode
            episode.awaits_client = self.journal.outages > outages_before
            reporting.started(episode.record)
            episode.let_go_if_ended()
            self.watch(episode)
        return episodes

    async def replay(self, user: User, playable: Playable, script: Script, setup: Setup) -> Verdict:
        seat = new_id()
        again = script.playthrough(playable, seat.hex)
        await self.seats.admit(user, [seat, *again.shells.reserve(self.seats, user)])
        try:
            return await replays.check(again, setup, script)
        except Faulted as faulted:
            raise replays.interrupted(again.fit_to_show(faulted.fault)) from None
        finally:
            self.seats.leave(user.id, seat)
            again.shells.release(self.spawn)
            self.spawn(again.end_process())

    async def adopt(self, id: UUID) -> None:
        """Take over a running episode whose gateway has gone, unless another does so first."""
        if self.forks.has(id.hex) or id in self._live:
            return
        with self.forks.holding(id.hex):
            releases = Episode.objects.values_list("release", flat=True)
            playable = await self.playables.get(await asyncio.to_thread(releases.get, id=id))
            await playable.prewarm()  # First, so that an outage leaves the episode for later.
            if record := await asyncio.to_thread(recovery.claim, id, self.roster.standing()):
                await self._take_over(record, {})

    async def examine(self, record: Episode) -> None:
        failed = Playthrough(record, record.opening, await self._playable_of(record))
        self.spawn(provocation.examine(failed))

    def as_peer(self) -> Peer:
        place = settings.GATEWAY_NAME, settings.GATEWAY_ADDRESS, settings.GATEWAY_CAPACITY
        return Peer(*place, self.forks.load, not self.roster.is_draining, self._warm)

    def holds(self, id: UUID) -> bool:
        return id in self._live

    def find(self, id: UUID, user: User) -> LiveEpisode | None:
        episode = self._live.get(id)
        if episode is None or episode.record.player_id != user.id:
            return None
        logs.episode.set(id)
        episode.used_at = time.monotonic()
        return episode

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        context = contextvars.copy_context()  # Shared, so that a failure names its episode.
        task = asyncio.create_task(work, context=context)
        self._background.add(task)
        task.add_done_callback(self._forget, context=context)

    def watch(self, episode: LiveEpisode) -> None:
        if fork := episode.fork:
            fork.channel.on_lost = lambda: self.spawn(episode.check_process())
            if fork.channel.error:
                fork.channel.on_lost()

    def release(self, episode: LiveEpisode, fork: Fork | None) -> None:
        record = episode.record
        if fork:
            self.spawn(self.forks.end(fork))
        episode.shells.release(self.spawn)
        was_seated = self.seats.leave(record.player_id, record.id)
        if was_seated and record.fault_recurrence == Recurrence.PENDING:
            self.spawn(provocation.examine(episode))
        if episode.is_stored and self._live.get(record.id) is episode:
            del self._live[record.id]

    def _describe(self) -> Peer:
        self._warm = self.playables.warm()
        here = self.as_peer()
        busiest = Counter(each.playable for each in self._live.values()).most_common(MOST_REPORTED)
        here.demand = {playable.release.id.hex: count for playable, count in busiest}
        return here

    async def _let_go_of_moved(self) -> None:
        episodes = self.episodes
        epochs = await asyncio.to_thread(recovery.own_epochs)
        for episode in episodes:
            record = episode.record
            if record.status == RUNNING and epochs.get(record.id) != record.epoch:
                episode.has_moved = True
                self.spawn(episode.release_when_free())

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("Background work failed", exc_info=error)

    async def _store_new(self, entry: list[rows.Row]) -> None:
        try:
            await self.journal.store(entry)
        except Conflict:
            raise IdUsed from None
        except NotStored as error:
            detail = f"The hub could not store it: {error}"
            raise HubError(503, "not_stored", detail, "Try again.") from None

    async def _playable_of(self, record: Episode) -> Playable:
        playable = await self.playables.get(record.release_id)
        record.release = playable.release
        return playable

    async def _take_over(self, record: Episode, keys: dict[str, str]) -> None:
        episode = LiveEpisode(record, record.opening, await self._playable_of(record), self)
        episode.awaits_client = True
        self.seats.take(record.player_id, record.id, booked=settings.HAS_PEERS)
        self._live[record.id] = episode
        if key := keys.get(record.id.hex):
            episode.fork = await self.forks.find(record.id.hex, key)
        await episode.lock.acquire()
        await episode.shells.adopt(keys, self.seats)
        self.spawn(self._resume(episode))

    async def _resume(self, episode: LiveEpisode) -> None:
        logs.episode.set(episode.record.id)
        reporting.taken_over(episode.record)
        try:
            await recovery.resume(episode)
        except Moved:
            return
        except Exception:
            await episode.fail(recovery.BOTCHED)  # Or it would be graded on part of its steps.
            raise
        finally:
            episode.lock.release()
        self.watch(episode)


async def _enter_world(ticket: Ticket, records: list[Episode]) -> None:
    names.check(ticket.playable.release, ticket.world)
    if ticket.playable.release.manifest.state.persist:
        parent = ticket.parent.record if ticket.parent else None
        await asyncio.to_thread(entering.enter, records, ticket.world, parent)


async def _begin(
    episodes: list[LiveEpisode], setups: list[Setup], parent: Script | None
) -> list[rows.Row]:
    if parent:
        return await branching.branch(episodes[0], setups[0], parent)
    if len(episodes) == 1:
        return await episodes[0].start(setups[0])
    starts = [asyncio.ensure_future(start) for start in map(LiveEpisode.start, episodes, setups)]
    await asyncio.gather(*starts, return_exceptions=True)  # So that none is left half started.
    return [row for start in starts for row in start.result()]
