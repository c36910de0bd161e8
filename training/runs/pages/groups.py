"""The groups of one step, as they stand today."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple
from uuid import UUID

from accounts.models import Actor
from episodes.models import Episode


class Row(NamedTuple):
    id: str
    # Empty if the reader may not see them.
    episodes: list[Episode]

    @property
    def rewards(self) -> list[tuple[float | None, UUID]]:
        return [(None if each.quarantine else each.reward, each.id) for each in self.episodes]

    @property
    def scored(self) -> list[float]:
        return [reward for reward, _ in self.rewards if reward is not None]

    @property
    def mean(self) -> float | None:
        return fmean(self.scored) if self.scored else None

    @property
    def is_flat(self) -> bool:
        return len(self.scored) > 1 and len(set(self.scored)) == 1

    @property
    def bar(self) -> float:
        """A reward above this has a positive advantage."""
        return math.inf if self.mean is None or self.is_flat else self.mean


def rows(actor: Actor, ids: Iterable[str]) -> list[Row]:
    members = defaultdict(list)
    visible = Episode.objects.visible_to(actor).for_display().with_quarantine()
    for episode in visible.filter(group__in=ids).order_by("id"):
        members[str(episode.group)].append(episode)
    return [Row(id, members[id]) for id in ids]
