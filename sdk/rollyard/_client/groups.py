"""Episodes on the same task and seed, and how they compare."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from typing import Self

import msgspec
from msgspec.structs import replace

from rollyard._client import advantages, recordings
from rollyard._client.connection import Connection
from rollyard._client.episodes import AsyncEpisode, interruption
from rollyard._client.standing import EXPIRED, FAILED, GRADING, RUNNING
from rollyard._quarantine import FLAGS, in_words
from rollyard.types import GroupRecord, Record, Sequence

logger = logging.getLogger("rollyard")

SECONDS_BETWEEN_READS = 0.25


class AsyncGroup:
    """`AsyncClient.start_group` makes it."""

    def __init__(self, connection: Connection, id: str, episodes: Iterable[AsyncEpisode]) -> None:
        self._connection = connection
        self.id = id
        self.episodes = tuple(episodes)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await (self.close() if error is None else fail_all(self.episodes, interruption(error)))

    async def close(self) -> None:
        """Fail the episodes that still run: whatever played them may have crashed unseen."""
        await fail_all(self.episodes, "It was still running when its group was closed.")

    async def read(
        self, *, wait: float | None = None, include_flagged: bool = False
    ) -> GroupRecord:
        """Its rewards and advantages, without what failed on either side or is flagged.

        It waits while the hub grades, or finds out whether a fault was provoked, `wait` seconds
        at most.
        """
        record = await read(self._connection, self.id, wait, include_flagged)
        own = {episode.id: episode for episode in self.episodes}
        episodes = [_as_played(stored, own[stored.id]) for stored in record.episodes]
        if episodes == record.episodes:
            return record
        return _compared_anew(record, episodes, include_flagged)

    async def sequences(self) -> list[Sequence]:
        """What to train on, in its episodes' order, with the rewards and advantages of `read`.

        Episodes without an advantage give none, and nor do held-out ones.
        """
        if not all(episode.done for episode in self.episodes):
            raise ValueError("An episode of the group still runs. Play it to its end, or close it.")
        return await recordings.of_group(self._connection, await self.read())


async def read(
    connection: Connection, id: str, wait: float | None, include_flagged: bool
) -> GroupRecord:
    deadline = math.inf if wait is None else time.monotonic() + wait
    while True:
        found = await connection.get(f"groups/{id}", include_flagged=int(include_flagged))
        record = msgspec.convert(found, GroupRecord)
        if record.status != GRADING or time.monotonic() >= deadline:
            _say_left_out(record)
            return record
        await asyncio.sleep(SECONDS_BETWEEN_READS)


async def fail_all(episodes: Iterable[AsyncEpisode], reason: str) -> None:
    await asyncio.gather(*(episode.fail(reason) for episode in episodes if not episode.done))


def _say_left_out(record: GroupRecord) -> None:
    """A trainer sees its episodes fail, but nothing else would tell it of a flag."""
    if any(record.left_out.get(why) for why in FLAGS):
        logger.warning("Left out of group %s: %s.", record.id, in_words(record.left_out))


def _as_played(stored: Record, episode: AsyncEpisode) -> Record:
    """A hub that could not be reached takes a player who broke down for one who left."""
    expired = episode._standing.has_expired(stored)
    if stored.status == FAILED or not (episode.fault or expired):
        return stored
    failed = replace(stored, status=FAILED, reward=None, success=None)
    return replace(failed, fault=episode.fault or EXPIRED, quarantine=stored.quarantine or FAILED)


def _compared_anew(
    record: GroupRecord, episodes: list[Record], include_flagged: bool
) -> GroupRecord:
    reasons = [_why_left_out(each, include_flagged) for each in episodes]
    members = list(zip(episodes, reasons, strict=True))
    rewards = [None if why else each.reward for each, why in members]
    left_out = {why: reasons.count(why) for why in (*FLAGS, FAILED)}
    record = replace(record, episodes=episodes, rewards=rewards, left_out=left_out)
    if any(each.status in (RUNNING, GRADING) for each in episodes):
        return record
    provoked = [each.status == FAILED and not why for each, why in members]
    ranked, mean, variance = advantages.compare(record.rewards, provoked)
    status = "done" if record.status == RUNNING else record.status
    return replace(record, status=status, advantages=ranked, mean=mean, variance=variance)


def _why_left_out(episode: Record, include_flagged: bool) -> str | None:
    if episode.quarantine in FLAGS and not include_flagged:
        return episode.quarantine
    return FAILED if episode.fault and not episode.fault.provoked else None
