"""What a phase covers, what it configures, and when the next one begins."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from environments.manifest import Difficulty
from rollyard import HubError
from training.curriculum.documents import Json
from training.curriculum.models import Curriculum, Phase, Source
from training.curriculum.requests import NewPhase
from training.curriculum.scheduling.shapes import Floats, Mask


class Reach(NamedTuple):
    """Each has an item for every source."""

    within: Mask
    weights: Floats | None


class Names:
    """Which sources each name stands for."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._count = len(sources)
        self._named: dict[str, list[int]] = defaultdict(list)
        for source in sources:
            for name in source.names:
                self._named[name].append(source.position)
        self._environments = {source.environment for source in sources}

    def reach(self, rules: NewPhase) -> Reach:
        within = np.full(self._count, rules.environments is None)
        for name in rules.environments or ():
            within[self._named[name]] = True
        if not rules.weights:
            return Reach(within, None)
        weights = np.ones(self._count)
        # A name's weight is divided among its splits. The more exact name has the last word.
        given = dict.fromkeys(self._environments, 1.0) | rules.weights
        for name in sorted(given, key=len):
            if members := [each for each in self._named[name] if within[each]]:
                weights[members] = given[name] / len(members)
        return Reach(within, weights)

    def require(self, names: Iterable[str], place: str) -> None:
        for name in names:
            if name not in self._named:
                nearest = difflib.get_close_matches(name, self._named, n=1)
                hint = f"Did you mean {nearest[0]}?" if nearest else "Name one that the pool has."
                detail = f"{place} names {name!r}, which is not among the pool's environments."
                raise HubError(422, "invalid", detail, hint)

    def positions(self, name: str) -> list[int]:
        return self._named[name]


def check(phases: Sequence[NewPhase], sources: Sequence[Source], batch_size: int) -> None:
    names = Names(sources)
    for position, rules in enumerate(phases):
        place = f"`phases[{position}]`"
        names.require([*(rules.environments or ()), *rules.weights], place)
        within = names.reach(rules).within
        own = [source for source in sources if within[source.position]]
        if stray := [name for name in rules.weights if not within[names.positions(name)].any()]:
            detail = f"{place} has a weight for {stray[0]!r}, which is not in that phase."
            raise HubError(422, "invalid", detail, "Add it to the phase's `environments`.")
        if (count := sum(source.count for source in own)) < batch_size:
            detail = f"`batch_size` is {batch_size:,}, and {place} has only {count:,} tasks."
            raise HubError(422, "invalid", detail, "Lower it, or give the phase more tasks.")
        if position < len(phases) - 1 and not (rules.steps or rules.success_rate):
            detail = f"{place} would never end, and another follows it."
            raise HubError(422, "invalid", detail, "Give it `steps`, `success_rate` or both.")
        if sources[0].release_id and (objection := _objection(rules.config.difficulty, own)):
            detail = f"{place} has a `difficulty`, but {objection}"
            raise HubError(422, "invalid", detail, "Correct it, or leave it out.")


def config(rules: NewPhase, source: Source | None = None) -> Json:
    """For a source, with only as much of the difficulty as it can take."""
    given = structs.asdict(rules.config)
    if source and (difficulty := rules.config.difficulty) is not None:
        if isinstance(difficulty, dict):
            known = {name: level for name, level in difficulty.items() if name in source.levels}
            given["difficulty"] = known or None
        elif not source.levels:
            given["difficulty"] = None
    return {name: value for name, value in given.items() if value is not None}


def due(curriculum: Curriculum, phases: Sequence[Phase], step: int) -> Phase | None:
    """The phase of a new step. Where it begins with that step, it is not stored as begun yet."""
    if not phases:
        return None
    begun = curriculum.phases.exclude(first_step=None).values_list("position", "first_step")
    position, first_step = begun.last() or (0, 0)
    assert first_step is not None
    ending = ""
    if position < len(phases) - 1:
        ending = _ending(curriculum, phases[position].rules, first_step, step)
    if ending:
        position, first_step = position + 1, step
    phase = Phase(id=phases[position].id, position=position, first_step=first_step, begun_by=ending)
    phase.rules = phases[position].rules
    return phase


def success_rate(curriculum: Curriculum, rules: NewPhase, first_step: int) -> float | None:
    """Over the phase's latest steps that have rewards. None until they fill its window."""
    reported = curriculum.batches.filter(step__gte=first_step, scored__gt=0).order_by("-step")
    recent = list(reported.values_list("successes", "scored")[: rules.window])
    if len(recent) < rules.window:
        return None
    return sum(successes for successes, _ in recent) / sum(scored for _, scored in recent)


def _ending(curriculum: Curriculum, rules: NewPhase, first_step: int, step: int) -> str:
    if rules.steps and step - first_step >= rules.steps:
        return "steps"
    if rules.success_rate is None:
        return ""
    rate = success_rate(curriculum, rules, first_step)
    return "success_rate" if rate is not None and rate >= rules.success_rate else ""


def _objection(difficulty: Difficulty | None, sources: Sequence[Source]) -> str:
    if difficulty is not None and not any(source.levels for source in sources):
        return "none of its environments has levels."
    for aspect, level in difficulty.items() if isinstance(difficulty, dict) else ():
        if not (having := [source for source in sources if aspect in source.levels]):
            return f"none of its environments varies {aspect[:60]!r}."
        if short := next((each for each in having if level >= each.levels[aspect]), None):
            return f"the levels of {aspect} in {short} go from 0 to {short.levels[aspect] - 1}."
    return ""
