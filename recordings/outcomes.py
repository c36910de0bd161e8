"""What a recording's episode earned. Each of its sequences carries the same."""

import contextlib
from uuid import UUID

from django.http import Http404
from msgspec import Struct

from accounts.models import Actor
from episodes import groups
from episodes.groups import Group
from episodes.models import Episode


class Outcome(Struct):
    episode: UUID | None = None
    group: UUID | None = None
    status: str | None = None
    held_out: bool = False
    reward: float | None = None
    advantage: float | None = None
    # Why it must not be trained on.
    left_out: str | None = None


def of(actor: Actor, episode: Episode | None) -> Outcome:
    if episode is None:
        return Outcome()
    if episode.group:
        with contextlib.suppress(Http404):  # Some of the group is hidden from this actor.
            return in_group(episode.id, groups.find(actor, episode.group))
    reward = None if episode.quarantine else episode.reward
    return _outcome(episode, reward, None, episode.quarantine)


def in_group(episode: UUID, group: Group) -> Outcome:
    at = [member.id for member in group.episodes].index(episode)
    figures = group.rewards[at], group.figures.advantages[at], group.left_out[at]
    return _outcome(group.episodes[at], *figures)


def _outcome(
    episode: Episode, reward: float | None, advantage: float | None, left_out: str | None
) -> Outcome:
    facts = episode.id, episode.group, episode.status, episode.held_out
    return Outcome(*facts, reward, advantage, left_out)
