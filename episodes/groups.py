"""A group as it stands: its members, and how they compare."""

from typing import Literal, NamedTuple
from uuid import UUID

from django.db.models import Prefetch
from django.http import Http404

from accounts.models import Actor
from environments.models import Release
from episodes.models import (
    OPEN,
    Episode,
    GroupFault,
    Quarantine,
    Recurrence,
    Score,
    Status,
    Ungraded,
    steps_stored,
)
from episodes.replaying import provocation
from episodes.rewards import advantages
from episodes.rewards.advantages import Figures, Outcome
from episodes.shapes import Fault

GroupStatus = Literal["running", "grading", "done"]


class Group(NamedTuple):
    id: UUID
    status: GroupStatus
    # In the order that they were started.
    episodes: list[Episode]
    figures: Figures
    # None for each that is left out, so that no trainer's own formula takes it in.
    rewards: list[float | None]
    # Why each is. A provoked fault is not, or an agent would gain by crashing.
    left_out: list[str | None]
    # What an ORS class's `score_group` gave each, or why it gave nothing.
    scores: list[float | None] | None = None
    scores_fault: Fault | None = None

    @property
    def awaits_verdict(self) -> bool:
        return any(episode.status in OPEN for episode in self.episodes)

    @property
    def is_examined(self) -> bool:
        return any(episode.fault_recurrence == Recurrence.PENDING for episode in self.episodes)


def find(actor: Actor, id: UUID, *, include_flagged: bool = False) -> Group:
    episodes = _members(actor, id)
    status = _status(episodes, Ungraded.objects.filter(group=id).exists())
    is_open = any(episode.status in OPEN for episode in episodes)
    if not is_open:
        _settle(episodes)
    left_out = [_why_left_out(episode, include_flagged) for episode in episodes]
    outcomes = [
        Outcome(None) if why else Outcome(episode.reward, episode.fault_provoked)
        for episode, why in zip(episodes, left_out, strict=True)
    ]
    rewards = [outcome.reward for outcome in outcomes]
    group = Group(id, status, episodes, Figures([None] * len(episodes)), rewards, left_out)
    if is_open:
        return group
    figures, fault = advantages.compare(outcomes), GroupFault.objects.filter(group=id).first()
    scores = _scores(episodes, left_out)
    return group._replace(
        figures=figures, scores=scores, scores_fault=fault.fault if fault else None
    )


def _why_left_out(episode: Episode, include_flagged: bool) -> str | None:
    if episode.quarantine != Quarantine.FAILED and not include_flagged:
        return episode.quarantine
    is_unranked = episode.status == Status.FAILED and not episode.fault_provoked
    return Quarantine.FAILED if is_unranked else None


def _members(actor: Actor, id: UUID) -> list[Episode]:
    """All of them or a 404, since the figures of a part would pass for those of the whole."""
    members = Episode.objects.filter(group=id)
    hidden = members.exclude(id__in=members.visible_to(actor))
    releases = Release.objects.select_related("environment__owner").defer("readme", "variants_data")
    counted = members.with_quarantine().annotate(steps_so_far=steps_stored()).order_by("id")
    episodes = list(counted.prefetch_related("player", "world", Prefetch("release", releases)))
    if not episodes or hidden.exists():
        raise Http404
    return episodes


def _settle(episodes: list[Episode]) -> None:
    """Only once all have ended, since the last of them may be the first to finish the task."""
    recurring = {each.id: each for each in episodes if each.fault_recurrence == Recurrence.RECURS}
    stored = Episode.objects.filter(id__in=recurring)
    provocation.settle(stored)
    for id in stored.filter(fault_provoked=True).values_list("id", flat=True):
        recurring[id].fault_provoked = True


def _scores(episodes: list[Episode], left_out: list[str | None]) -> list[float | None] | None:
    own = {"verifier": Score.GROUP, "verifier_version": episodes[0].release.version}
    scores = Score.objects.filter(episode__group=episodes[0].group, **own)
    given = dict(scores.values_list("episode", "reward"))
    members = zip(episodes, left_out, strict=True)
    return [None if why else given.get(each.id) for each, why in members] if given else None


def _status(episodes: list[Episode], is_ungraded: bool) -> GroupStatus:
    statuses = {episode.status for episode in episodes}
    if Status.RUNNING in statuses:
        return "running"
    if is_ungraded or Status.GRADING in statuses:
        return "grading"
    if any(episode.fault_recurrence == Recurrence.PENDING for episode in episodes):
        return "grading"
    return "done"
