"""The few columns of an episode that health reads, and reads of them that stay bounded."""

import zlib
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from environments.models import Release
from episodes.models import Episode, EpisodeQuerySet, Status

# The sources of the faults that the threshold is about.
OWN_SOURCES = ("environment", "verifier")
NEWEST = 2000


class Sighting(NamedTuple):
    id: UUID
    release_id: UUID
    player_id: int
    model: str
    variant: str
    split: str
    task_index: int | None
    custom: bool
    status: str
    step_count: int
    reward: float | None
    success: bool | None
    fault_source: str
    fault_kind: str
    fault_recurrence: str
    created_at: datetime
    ended_at: datetime

    @property
    def task(self) -> int:
        return zlib.crc32(f"{self.variant}/{self.split}/{self.task_index}".encode())

    @property
    def is_fault(self) -> bool:
        return self.fault_source in OWN_SOURCES

    @property
    def is_graded(self) -> bool:
        """Until then, its verifier may still fail it."""
        return self.status != Status.GRADING

    @property
    def steps(self) -> int:
        """A start that faults is a step, or the rate for each step could pass 1."""
        return max(self.step_count, self.status == Status.FAILED)


_COLUMNS = ["index" if name == "task_index" else name for name in Sighting._fields]


def ended(episodes: EpisodeQuerySet) -> EpisodeQuerySet:
    return episodes.filter(ended_at__isnull=False).without_audits()


def read(episodes: EpisodeQuerySet, most: int | None = None) -> list[Sighting]:
    return list(map(Sighting._make, ended(episodes).values_list(*_COLUMNS)[:most]))


def newest(release: Release, count: int = NEWEST, skipping: int = 0) -> list[Sighting]:
    """Chosen from an index alone, so no number of episodes that do not count makes this slow."""
    ids = Episode.objects.filter(release=release).order_by("-created_at", "-id").values("id")
    return in_order(read(Episode.objects.filter(id__in=ids[skipping : skipping + count])))


def in_order(sightings: list[Sighting]) -> list[Sighting]:
    """Newest first."""
    return sorted(sightings, key=lambda each: (each.created_at, each.id), reverse=True)
