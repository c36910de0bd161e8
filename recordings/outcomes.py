"""What a recording's episode earned. Each of its sequences carries the same."""

import functools
from uuid import UUID

from django.http import Http404
from msgspec import Struct

from accounts.models import Actor
from episodes import groups
from episodes.groups import Group
from episodes.models import OPEN, Episode

# Beside those of quarantine, the reasons not to train on a sequence.
PENDING, HELD_OUT = "pending", "held_out"
GROUPS_KEPT = 64


class Outcome(Struct):
    episode: UUID | None = None
    group: UUID | None = None
    environment: str | None = None
    version: str | None = None
    variant: str | None = None
    split: str | None = None
    index: int | None = None
    status: str | None = None
    held_out: bool = False
    reward: float | None = None
    advantage: float | None = None
    # Why it must not be trained on, or not yet.
    left_out: str | None = None


class Outcomes:
    """For one reader of many. A group is read once, so that its members' figures fit together."""

    def __init__(self, actor: Actor) -> None:
        self._group = functools.lru_cache(GROUPS_KEPT)(functools.partial(_group, actor))

    def of(self, episode: Episode | None) -> Outcome:
        if episode is None:
            return Outcome()
        if episode.group and (group := self._group(episode.group)):
            return in_group(episode.id, group)
        reward = None if episode.quarantine else episode.reward
        return _outcome(episode, reward, None, episode.quarantine, episode.status in OPEN)


def of(actor: Actor, episode: Episode | None) -> Outcome:
    return Outcomes(actor).of(episode)


def in_group(episode: UUID, group: Group) -> Outcome:
    at = [member.id for member in group.episodes].index(episode)
    figures = group.rewards[at], group.figures.advantages[at], group.left_out[at]
    return _outcome(group.episodes[at], *figures, group.status != "done")


def _group(actor: Actor, id: UUID) -> Group | None:
    try:
        return groups.find(actor, id)
    except Http404:  # Some of it is hidden from this actor.
        return None


def _outcome(
    episode: Episode,
    reward: float | None,
    advantage: float | None,
    quarantine: str | None,
    is_pending: bool,
) -> Outcome:
    return Outcome(
        episode=episode.id,
        group=episode.group,
        environment=str(episode.release.environment),
        version=episode.release.version,
        variant=episode.variant,
        split=episode.split or None,
        index=episode.index,
        status=episode.status,
        held_out=episode.held_out,
        reward=reward,
        advantage=advantage,
        left_out=quarantine or (PENDING if is_pending else HELD_OUT if episode.held_out else None),
    )
