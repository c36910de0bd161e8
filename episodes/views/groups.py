from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from episodes import groups
from episodes.groups import Group
from episodes.models import Episode, Quarantine, Status
from episodes.showing import comparisons, trajectories
from rollyard import HubError

# How many steps are shown before the first difference.
LEAD_IN = 2


class ComparisonQuery(forms.Form):
    left = forms.UUIDField(required=False)
    right = forms.UUIDField(required=False)
    step = forms.IntegerField(min_value=0, required=False)


@require_safe
def group(request: HttpRequest, id: UUID) -> HttpResponse:
    found = groups.find(request.user, id)
    query = cleaned(ComparisonQuery(request.GET))
    members = zip(found.episodes, found.left_out, strict=True)
    ranked = comparisons.ranked([episode for episode, why in members if not why])
    shown = _standing(found, ranked)
    if any(episode.expired_at for episode in found.episodes):
        shown["has_expired"] = True
    elif len(found.episodes) > 1:
        left, right = _chosen(found, ranked, query["left"], query["right"])
        shown |= _comparison(left, right, query["step"])
    return render(request, "episodes/groups/group.html", shown)


def _standing(group: Group, ranked: list[Episode]) -> dict[str, Any]:
    is_level = len({episode.reward for episode in ranked}) < 2
    scores = group.scores or [None] * len(group.episodes)
    return {
        "group": group,
        "episode": group.episodes[0],  # For what they all have in common.
        "members": list(zip(group.episodes, group.figures.advantages, scores, strict=True)),
        "scored": sum(reward is not None for reward in group.rewards),
        "flagged": sum(why not in (None, Quarantine.FAILED) for why in group.left_out),
        "failed": sum(episode.status == Status.FAILED for episode in group.episodes),
        "best": None if is_level else ranked[0],
        "worst": None if is_level else ranked[-1],
    }


def _chosen(
    group: Group, ranked: list[Episode], left_id: UUID | None, right_id: UUID | None
) -> tuple[Episode, Episode]:
    """Those that the address names, else the best and the worst, else any."""
    left, right = (id and _member(group, id) for id in (left_id, right_id))
    left = left or next(each for each in ranked + group.episodes if each != right)
    return left, right or next(each for each in ranked[::-1] + group.episodes if each != left)


def _member(group: Group, id: UUID) -> Episode:
    if member := next((episode for episode in group.episodes if episode.id == id), None):
        return member
    hint = "Choose one from the group's table."
    raise HubError(404, "not_found", f"The episode {id} is not in this group.", hint)


def _comparison(left: Episode, right: Episode, step: int | None) -> dict[str, Any]:
    parting = comparisons.parting(left, right)
    total = max(map(trajectories.length, (left, right)))
    if step is None:
        step = parting.seq - LEAD_IN if parting.is_difference else 0
    start = max(min(step, total - 1), 0)
    pairs = comparisons.pairs(left, right, start)
    sides = [_side("left", left), _side("right", right)]
    return {
        "left": left,
        "right": right,
        "sides": sides,
        "prompts_differ": sides[0]["prompt"] != sides[1]["prompt"],
        "parting": parting,
        "pairs": pairs,
        "earlier": max(start - trajectories.STEPS_A_PAGE, 0) if start else None,
        "later": start + len(pairs) if start + len(pairs) < total else None,
        "total": total,
    }


def _side(name: str, episode: Episode) -> dict[str, Any]:
    return {
        "name": name,
        "episode": episode,
        "address": episode.get_absolute_url(),
        "api_url": f"/api/v1/episodes/{episode.id}",
        "prompt": trajectories.prompt(episode),
        "tools": trajectories.opening_tools(episode),
    }
