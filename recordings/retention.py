"""Remove recordings' calls as retention removes steps: marked first, then in short writes."""

import time
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from episodes.models import Episode
from episodes.retention import choosing, removing
from recordings import images
from recordings.models import Call, Image, Recording

CALL_SIZE = choosing.length("marks", "added", "sent_added", "sampled", "logprobs", "routing")


class Forecast(NamedTuple):
    recordings: int
    calls: int
    call_bytes: int


@receiver(removing.expired, sender=Episode)
def expire_with_episodes(ids: list[UUID], **signal: Any) -> None:
    Recording.objects.filter(episode__in=ids, expired_at=None).update(expired_at=timezone.now())


def sweep(seconds: float) -> None:
    """Begin nothing new after this long."""
    deadline, days = time.monotonic() + seconds, settings.RETENTION_DAYS
    due = _idle_since(choosing.cutoff(days)) if days else Recording.objects.none()
    while removing.expire(Recording.objects.all(), due, _empty) and time.monotonic() < deadline:
        pass


def remove(recording: Recording) -> None:
    """If this is cut short, what is left has expired, and the sweep empties it."""
    only = Recording.objects.filter(id=recording.id)
    removing.expire(only, only, _empty)
    only.delete()


def forecast(before: datetime) -> Forecast:
    tied = Recording.objects.filter(episode__in=choosing.episodes(before))
    due = tied | _idle_since(before)
    calls = choosing.measure(Call.objects.filter(recording__in=due), CALL_SIZE)
    return Forecast(due.count(), calls["rows"], calls["size"])


def _idle_since(before: datetime) -> QuerySet[Recording]:
    """Those with no episode. An agent need not close one, so its last call decides."""
    kept = Recording.objects.filter(episode=None, expired_at=None, cleared_at=None)
    return kept.filter(created_at__lt=before, used_at__lt=before)


def _empty(ids: list[UUID]) -> None:
    """From the last call back, so that a reader never meets one without those it builds on."""
    recordings = Recording.objects.filter(id__in=ids)
    calls = Call.objects.filter(recording__in=ids).order_by("recording_id", "-number")
    for keys in removing.pieces(calls, CALL_SIZE):
        with removing.short_write(recordings):
            Call.objects.filter(id__in=keys).delete()
    for id in {*Image.objects.filter(recording__in=ids).values_list("recording", flat=True)}:
        images.discard(id)
