"""The tokens and money that an episode took: its agent's, its environment's and its judges'."""

from collections.abc import Iterable
from typing import Any

import msgspec
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from msgspec import Struct

from episodes.models import Episode
from episodes.showing import scores, trajectories
from episodes.showing.scores import ShownScore, Sight
from inference.shapes import Usage


class Total(Usage):
    calls: int = 0


class Spending(Struct):
    """Each is null where no call was recorded."""

    agent: Total | None
    environment: Total | None
    judges: Usage | None

    def __bool__(self) -> bool:
        return any((self.agent, self.environment, self.judges))


class _Call(Struct):
    usage: Usage | None = None
    asides: list["_Call"] = []


class _Action(Struct):
    turn: _Call | None = None


def read(episode: Episode) -> Spending:
    """This reads every step, so no page waits for it."""
    steps = episode.steps.filter(seq__lt=trajectories.length(episode)).order_by("seq")
    unread = steps.annotate(text=Cast("action", TextField()))
    told = unread.filter(Q(text__contains='"turn"') | Q(model_calls__isnull=False))
    rows = told.values_list("text", "model_calls").iterator(chunk_size=100)
    calls = ((msgspec.json.decode(text, type=_Action).turn, made) for text, made in rows)
    return add_up(episode, calls, scores.shown(episode, Sight.CLOSED))


def add_up(
    episode: Episode, steps: Iterable[tuple[Any, Any]], shown: Iterable[ShownScore]
) -> Spending:
    """From each step's turn and model calls, typed or as they are stored."""
    agent, environment = [], _calls(trajectories.opening(episode).model_calls)
    for turn, made in steps:
        agent += _calls(turn and [turn])
        environment += _calls(made)
    agent += [aside for turn in agent for aside in turn.asides]
    own = (part for score in shown if not score.rescored_at for part in score.components or ())
    judged = [part.usage for part in scores.walk(own) if part.usage]
    return Spending(_total(agent), _total(environment), sum(judged, Usage()) if judged else None)


def _calls(made: object) -> list[_Call]:
    return msgspec.convert(made, list[_Call], from_attributes=True) if made else []


def _total(calls: list[_Call]) -> Total | None:
    used = sum((call.usage for call in calls if call.usage), Usage())
    return Total(used.input_tokens, used.output_tokens, used.cost, len(calls)) if calls else None
