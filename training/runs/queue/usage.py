"""What each owner holds now, and has used lately."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from accounts import quotas
from accounts.models import Owner
from nodes.equipment import Kind
from training.runs.models import Placement
from training.runs.queue.fairness import Share

# Time on a device counts half as much after this long, and is left out after seven of them.
HALF_LIFE = timedelta(days=1)


def shares(kind: Kind, owners: Iterable[Owner]) -> dict[int, Share]:
    now, owners = timezone.now(), set(owners)
    held, besides = Counter[int](), Counter[int]()
    used = defaultdict[int, float](float)
    lately = Q(ended_at=None) | Q(kind=kind, ended_at__gt=now - 7 * HALF_LIFE)
    placements = Placement.objects.filter(lately, owner__in=owners)
    for owner, its_kind, size, start, end in placements.values_list(
        "owner", "kind", "size", "created_at", "ended_at"
    ):
        if end is None:
            (held if its_kind == kind else besides)[owner] += size
        if its_kind == kind:
            used[owner] += size * (_faded(end or now, now) - _faded(start, now))
    return {
        owner.id: Share(held[owner.id], used[owner.id], _quota(owner), besides[owner.id])
        for owner in owners
    }


def _faded(until: datetime, now: datetime) -> float:
    """What all the seconds before that moment count for today."""
    return HALF_LIFE.total_seconds() / math.log(2) * math.pow(0.5, (now - until) / HALF_LIFE)


def _quota(owner: Owner) -> float:
    quota = quotas.devices(owner)
    return math.inf if quota is None else quota
