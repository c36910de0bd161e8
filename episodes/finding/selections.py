"""What is looked for, and what is found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple, Self
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from accounts import access
from accounts.models import Actor, Role
from episodes.models import Episode, EpisodeQuerySet

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# What thousands of episodes have in common, and where the tables keep it.
FACETS = {
    "environment": "release__environment",
    "version": "release__canonical_version",
    "variant": "variant",
    "split": "split",
    "model": "model",
    "player": "player",
    "status": "status",
    "custom": "custom",
    "held_out": "held_out",
}


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


class Position(NamedTuple):
    """A place in the order of episodes: by start, then by id. Greater is newer."""

    at: int
    id: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`."""
        at, _, id = text.partition("-")
        if not 0 <= int(at) <= NEWEST.at:
            raise ValueError(text)
        return cls(int(at), UUID(id).bytes)

    @property
    def moment(self) -> datetime:
        return _EPOCH + self.at * _MICROSECOND

    def __str__(self) -> str:
        return f"{self.at}-{self.id.hex()}"


NEWEST = Position(microseconds(datetime.max.replace(tzinfo=UTC)), bytes(16))


class Match(NamedTuple):
    """Enough of an episode to order it and to count it."""

    at: int
    id: bytes
    status: str
    reward: float | None
    custom: bool

    @property
    def position(self) -> Position:
        return Position(self.at, self.id)


class Found(NamedTuple):
    """Every match down to `reached`, newest first. Where that is None, there are no others."""

    matches: list[Match]
    reached: Position | None

    @classmethod
    def at_most(cls, limit: int, matches: list[Match], reached: Position | None = None) -> Self:
        if len(matches) >= limit:
            return cls(matches[:limit], matches[limit - 1].position)
        return cls(matches, reached)


@dataclass(frozen=True)
class Selection:
    """Those of the episodes that an actor may see which meet every condition."""

    actor: Actor
    # The values that each of these facets may have.
    facets: dict[str, Sequence[object]] = field(default_factory=dict)
    index: int | None = None
    group: UUID | None = None
    # Both ends are included.
    rewards: tuple[float, float] | None = None
    unrewarded: bool = False
    # As `texts.fold` leaves it.
    text: str = ""
    # Players may look at their own held-out episodes, but only writers may download any.
    own_held_out: bool = True
    # Flags change, so no index holds them. These are the reasons that an episode may have.
    quarantined: Sequence[str] = ()
    # A search may still match the others. Loading drops them.
    outside_quarantine: bool = False

    @cached_property
    def episodes(self) -> EpisodeQuerySet:
        """Narrowed by everything but the text."""
        conditions = [Q((f"{FACETS[name]}__in", values)) for name, values in self.facets.items()]
        if self.index is not None:
            conditions.append(Q(index=self.index))
        if self.group:
            conditions.append(Q(group=self.group))
        if self.rewards:
            conditions.append(Q(reward__range=self.rewards))
        if self.unrewarded:
            conditions.append(Q(reward=None))
        if not self.own_held_out:
            written = access.owners(self.actor, Role.WRITER)
            conditions.append(Q(held_out=False) | Q(release__environment__owner__in=written))
        found = Episode.objects.visible_to(self.actor).without_audits().filter(*conditions)
        if self.quarantined:
            return found.quarantined(self.quarantined)
        return found.outside_quarantine() if self.outside_quarantine else found

    def among(self, few: EpisodeQuerySet) -> EpisodeQuerySet:
        """Each is looked up by its id. Given the choice, SQLite would read a whole release."""
        return few.filter(Exists(self.episodes.filter(id=OuterRef("id"))))
