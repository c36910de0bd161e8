"""What is old enough to expire, and how much that is."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Expression, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Coalesce, Length
from django.utils import timezone

from episodes.models import (
    OPEN,
    Episode,
    LoggedMessage,
    Opening,
    Recurrence,
    Rollout,
    Status,
    Step,
)


def length(*columns: str) -> Expression:
    first, *others = (Coalesce(Length(column), 0) for column in columns)
    return sum(others, first)


STEP_SIZE = length("action", "messages", "tools", "model_calls")
OPENING_SIZE = length("task", "messages", "tools", "model_calls")
EVENT_SIZE = length("event")


class Forecast(NamedTuple):
    before: datetime
    episodes: int
    steps: int
    rollouts: int
    messages: int
    characters: int


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def episodes(before: datetime) -> QuerySet[Episode]:
    """A group expires with its last member, and a running branch keeps its parent."""
    # A fault that awaits its verdict has yet to be replayed.
    wanted = Q(status__in=OPEN) | Q(fault_recurrence=Recurrence.PENDING)
    peers = Episode.objects.filter(wanted | Q(ended_at__gte=before), group=OuterRef("group"))
    branches = Episode.objects.filter(status=Status.RUNNING, parent__isnull=False)
    old = Episode.objects.filter(expired_at=None, cleared_at=None, ended_at__lt=before)
    return old.exclude(wanted).exclude(id__in=branches.values("parent")).filter(~Exists(peers))


def rollouts(before: datetime) -> QuerySet[Rollout]:
    """A client need not say that one has ended, so its last message decides."""
    recent = LoggedMessage.objects.filter(rollout=OuterRef("id"), created_at__gte=before)
    old = Rollout.objects.filter(expired_at=None, cleared_at=None, created_at__lt=before)
    return old.filter(~Exists(recent))


def forecast(days: int) -> Forecast:
    before = cutoff(days)
    old, logged = episodes(before), rollouts(before)
    steps = measure(Step.objects.filter(episode__in=old), STEP_SIZE)
    openings = measure(Opening.objects.filter(episode__in=old), OPENING_SIZE)
    starts = measure(logged, EVENT_SIZE)
    messages = measure(LoggedMessage.objects.filter(rollout__in=logged), EVENT_SIZE)
    size = sum(each["size"] for each in (steps, openings, starts, messages))
    return Forecast(before, old.count(), steps["rows"], starts["rows"], messages["rows"], size)


def measure(rows: QuerySet[Any], size: Expression) -> dict[str, int]:
    return rows.aggregate(rows=Count("*"), size=Sum(size, default=0))
