"""Tell the faults that an agent caused from those that befell it, so that it gains nothing.

One is provoked if it recurs when the same actions are replayed, on a task that others finish.
"""

import logging
import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from episodes import outages
from episodes.models import PLAYED, Episode, Recurrence, Status
from episodes.playthrough import Playthrough
from episodes.replaying import rebuilding, replays
from episodes.runners import Faulted
from episodes.storing import transfers
from nodes import logs
from rollyard import HubError

logger = logging.getLogger(__name__)

# How long the gateway looks out for an episode that finishes the task.
RECENT = timedelta(hours=1)
MOST_AT_ONCE = 500


async def examine(episode: Playthrough) -> None:
    """Replay a failed episode, and store what came of it."""
    logs.episode.set(episode.record.id)
    recurrence = Recurrence.UNKNOWN
    async with episode.playable.examinations:
        for _ in range(rebuilding.ATTEMPTS):
            try:
                recurrence = await transfers.outlast(lambda: _recurrence(episode))
                break
            except HubError:
                break
            except Faulted:  # The replay's own sandbox was lost.
                continue
            except Exception:  # Its group is waiting for some verdict.
                logger.exception("A fault could not be replayed")
    await outages.outlast(_store, episode.record, recurrence)


def settle(episodes: QuerySet[Episode]) -> None:
    """Mark those that are provoked. The episode that finishes the task may come much later."""
    task = {name: OuterRef(name) for name in ("release", "variant", "split", "index")}
    finished = Episode.objects.without_audits().filter(PLAYED, status=Status.FINISHED, **task)
    due = episodes.filter(
        Exists(finished),
        status=Status.FAILED,
        fault_provoked=False,
        fault_recurrence=Recurrence.RECURS,
    )
    # Read first, so that finding none takes no write lock.
    while ids := list(due.values_list("id", flat=True)[:MOST_AT_ONCE]):
        Episode.objects.filter(id__in=ids).update(fault_provoked=True)


def settle_recent() -> None:
    settle(Episode.objects.filter(ended_at__gte=timezone.now() - RECENT))


async def _recurrence(episode: Playthrough) -> Recurrence:
    if episode.shells.were_wrecked:  # Commands have the real clock, so they can dodge a replay.
        return Recurrence.RECURS
    record = episode.record
    if record.fault_source == "model":  # A replay would only repeat the endpoint's failure.
        return Recurrence.ONCE
    script, setup = await rebuilding.recall(episode, record.step_count)
    again = script.playthrough(episode.playable, uuid.uuid4().hex)
    with episode.playable.forks.holding(again.name):
        try:
            await replays.play_out(again, setup, script)
        finally:
            await again.end_process()
    if again.record.fault_source == "hub":
        return Recurrence.UNKNOWN
    same = ("step_count", "fault_source", "fault_kind")
    recurs = all(getattr(again.record, name) == getattr(record, name) for name in same)
    return Recurrence.RECURS if recurs else Recurrence.ONCE


def _store(record: Episode, recurrence: Recurrence) -> None:
    examined = Episode.objects.filter(id=record.id)
    with transaction.atomic():  # Or a reader could find it examined, and not yet provoked.
        examined.update(fault_recurrence=recurrence)
        settle(examined)
