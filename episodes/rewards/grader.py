"""A gateway grades the episodes that ended on it, and those that a dead one left."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from episodes import outages, reporting
from episodes.models import Episode, Status
from episodes.rewards import ungraded
from episodes.rewards.ungraded import Unit, Verdicts
from episodes.secrecy import Secrecy
from episodes.shapes import Fault
from episodes.starting.caches import Playables
from episodes.verifiers import deciding
from episodes.verifiers.base import Means
from inference.calling import Caller
from rollyard import HubError

logger = logging.getLogger(__name__)

# Between two looks at an episode that another gateway grades.
REST_SECONDS = 0.5
MOST_RESUMED = 5_000

BOTCHED = Fault("hub", "exception", "The hub failed to grade it. Its log has the cause.")


class Grader:
    def __init__(
        self,
        playables: Playables,
        caller: Caller,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._playables, self._caller, self._spawn = playables, caller, spawn
        self._under_way: dict[Unit, asyncio.Event] = {}
        self._woken: dict[Unit, Secrecy] = {}

    def wake(self, unit: Unit, secrecy: Secrecy) -> None:
        """Grade it, if it is ready. A player's secrets are only in memory, so they come along."""
        self._woken[unit] = secrecy
        if unit not in self._under_way:
            self._under_way[unit] = asyncio.Event()
            self._spawn(self._attend(unit))

    async def resume(self) -> None:
        """Wake what a restart or an outage has left."""
        for unit in await asyncio.to_thread(ungraded.own_due, MOST_RESUMED):
            if unit not in self._under_way:
                self.wake(unit, Secrecy())

    async def wait_for(self, record: Episode) -> None:
        """Return once it is no longer `grading`, with the record brought up to date."""
        while record.status == Status.GRADING:
            done = self._under_way.get(Unit(record.id))
            await (done.wait() if done else asyncio.sleep(REST_SECONDS))
            stored = await outages.outlast(Episode.objects.get, id=record.id)
            vars(record).update(ungraded.outcome(stored))

    async def _attend(self, unit: Unit) -> None:
        """A group's last member may end just after the look that found it running."""
        try:
            while unit in self._woken:
                with contextlib.suppress(HubError, *outages.ERRORS):  # `resume` tries again.
                    await self._grade(unit, self._woken.pop(unit))
        finally:
            self._under_way.pop(unit).set()

    async def _grade(self, unit: Unit, secrecy: Secrecy) -> None:
        if not (waiting := await asyncio.to_thread(ungraded.ready, unit)):
            return
        playable = await self._playables.get(waiting[0].episode.release_id)
        for row in waiting:
            row.episode.release = playable.release
        means = Means(playable, self._caller, playable.release.environment.owner)
        verdicts = Verdicts(waiting)
        try:
            async with playable.gradings:
                await deciding.decide(verdicts, means, secrecy)
            await _store(unit, verdicts)
        except Exception as error:  # Left waiting, it would be paid for again and again.
            if _will_pass(error):
                raise
            await _store(unit, _failed(Verdicts(waiting), error))


async def _store(unit: Unit, verdicts: Verdicts) -> None:
    if await outages.outlast(ungraded.store, unit, verdicts):
        for record in verdicts.ended:
            reporting.ended(record)


def _will_pass(error: Exception) -> bool:
    """An outage, or a hub with no room just now."""
    return isinstance(error, outages.ERRORS) or getattr(error, "status", 0) in (429, 503)


def _failed(verdicts: Verdicts, error: Exception) -> Verdicts:
    if isinstance(error, HubError):
        fault = Fault("hub", "exception", f"It could not be graded. {error.detail}")
    else:
        fault = BOTCHED
        logger.error("An episode could not be graded", exc_info=error)
    for row in verdicts.waiting:
        if row.ending:
            verdicts.fail(row.episode, fault)
        else:
            verdicts.group_fault = fault
    return verdicts
