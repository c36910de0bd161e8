"""Mark a few as expired, and then empty them, in writes too short to hold up the journal.

Every write may be repeated. So two sweeps can overlap, and the next finishes for one that died.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Expression, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from episodes.finding import index
from episodes.models import Episode, LoggedMessage, Opening, Rollout, Step
from episodes.retention import choosing

AT_ONCE = 100
ROWS_A_WRITE, CHARACTERS_A_WRITE = 500, 1_000_000
# SQLite's writers poll for its lock, so the journal only gets it during a rest.
SHORTEST_REST = 0.01

# Sent with their `ids`, in the write that marks them, for what else holds their words.
expired = Signal()

# Very long episodes could otherwise come to occupy all of a worker's threads.
_turn = threading.Lock()


def sweep(seconds: float) -> None:
    """Begin nothing new after this long."""
    if not _turn.acquire(blocking=False):
        return
    try:
        deadline = time.monotonic() + seconds
        while expire_some() and time.monotonic() < deadline:
            pass
    finally:
        _turn.release()


def expire_some() -> bool:
    """Say whether there was any."""
    episodes, rollouts = Episode.objects.none(), Rollout.objects.none()
    if settings.RETENTION_DAYS:
        before = choosing.cutoff(settings.RETENTION_DAYS)
        episodes, rollouts = choosing.episodes(before), choosing.rollouts(before)  # type: ignore[assignment]
    ended = Episode.objects.filter(ended_at__isnull=False)
    done = expire(ended, episodes, _empty_episodes)
    return expire(Rollout.objects.all(), rollouts, _empty_rollouts) or done


def expire(among: QuerySet[Any], due: QuerySet[Any], empty: Callable[[list[UUID]], None]) -> bool:
    unfinished = among.filter(expired_at__isnull=False, cleared_at=None)
    if not (ids := _first(unfinished) or _first(due)):
        return False
    chosen = among.model.objects.filter(id__in=ids)
    with short_write(chosen):
        chosen.filter(expired_at=None).update(expired_at=timezone.now())
        expired.send(among.model, ids=ids)
    empty(ids)
    with short_write(chosen):
        chosen.update(cleared_at=timezone.now())
    return True


def _empty_episodes(ids: list[UUID]) -> None:
    episodes = Episode.objects.filter(id__in=ids)
    steps = Step.objects.filter(episode__in=ids).order_by("episode_id", "seq")
    for keys in pieces(steps, choosing.STEP_SIZE):
        with short_write(episodes):
            Step.objects.filter(episode__in={id for id, _ in keys}, pk__lte=keys[-1]).delete()
    for keys in pieces(Opening.objects.filter(episode__in=ids), choosing.OPENING_SIZE):
        with short_write(episodes):
            Opening.objects.filter(pk__in=keys).delete()
    index.forget_text(ids)


def _empty_rollouts(ids: list[UUID]) -> None:
    """The messages' rows stay without their text, since a rollout is summed up from them."""
    rollouts = Rollout.objects.filter(id__in=ids)
    for rows in (LoggedMessage.objects.filter(rollout__in=ids), rollouts):
        for keys in pieces(rows.exclude(event={}), choosing.EVENT_SIZE):
            with short_write(rollouts):
                rows.model.objects.filter(pk__in=keys).update(event={})


def _first(rows: QuerySet[Any]) -> list[UUID]:
    return list(rows.values_list("id", flat=True)[:AT_ONCE])


def pieces(rows: QuerySet[Any], size: Expression) -> Iterator[list[Any]]:
    """Their keys, as many at a time as one write may take."""
    keys: list[Any] = []
    total = 0
    for key, characters in list(rows.values_list("pk", size)):
        if keys and (len(keys) == ROWS_A_WRITE or total + characters > CHARACTERS_A_WRITE):
            yield keys
            keys, total = [], 0
        keys.append(key)
        total += characters
    if keys:
        yield keys


@contextlib.contextmanager
def short_write(summaries: QuerySet[Any]) -> Iterator[None]:
    began = time.monotonic()
    with transaction.atomic():
        # In one order, so that two sweeps on PostgreSQL take turns and cannot deadlock.
        list(summaries.select_for_update(no_key=True).order_by("id").values_list("id"))
        yield
    time.sleep(min(max(time.monotonic() - began, SHORTEST_REST), 1))
