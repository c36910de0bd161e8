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
    action: str = ""
    # The model reached its limit of tokens in that turn.
    is_cut_off: bool = False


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
        (evaluation, index): _glimpse(episode, last.get(episode))
        for evaluation, index, episode in played
    }


def _glimpse(episode: UUID, stored: object) -> Glimpse:
    if not (action := msgspec.convert(stored, Action | None)):
        return Glimpse(episode)
    line = " ".join(map(_call, action.calls)) or (action.text or "").strip()
    is_cut_off = action.turn is not None and action.turn.finish_reason == "length"
    return Glimpse(episode, shortened(line), is_cut_off)


def _call(call: Call) -> str:
    return f"{call.tool}({call.unparsed or json.dumps(call.input, ensure_ascii=False)})"
