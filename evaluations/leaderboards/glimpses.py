"""What a model last said or did in an episode, which is often all that explains a score."""

import json
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Exists, F, OuterRef

from accounts.models import Actor
from episodes.models import Episode, Step
from episodes.shapes import Action, Call
from evaluations.leaderboards.previews import shortened
from evaluations.models import Trial


class Glimpse(NamedTuple):
    episode: UUID
    # Empty if it took no step, or its trajectory has expired.
    action: str


def of(
    actor: Actor, evaluations: Collection[UUID], indexes: Collection[int]
) -> dict[tuple[UUID, int], Glimpse]:
    """By evaluation and task: of the first rollout, where the caller may see its episode."""
    visible = Episode.objects.visible_to(actor).filter(id=OuterRef("episode"))
    trials = Trial.objects.filter(evaluation__in=evaluations, index__in=indexes, rollout=0)
    played = list(trials.filter(Exists(visible)).values_list("evaluation", "index", "episode"))
    steps = Step.objects.filter(episode__in=[episode for *_, episode in played])
    last = dict(steps.filter(seq=F("episode__step_count") - 1).values_list("episode", "action"))
    return {
        (evaluation, index): Glimpse(episode, _line(last[episode]) if episode in last else "")
        for evaluation, index, episode in played
    }


def _line(stored: object) -> str:
    action = msgspec.convert(stored, Action)
    return shortened(" ".join(map(_call, action.calls)) or (action.text or "").strip())


def _call(call: Call) -> str:
    return f"{call.tool}({call.unparsed or json.dumps(call.input, ensure_ascii=False)})"
