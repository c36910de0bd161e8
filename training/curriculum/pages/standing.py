"""How far a curriculum has come through its phases, and which of its quotas gave way."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import msgspec
from django.db.models import Count, Max

from charts.spans import Span
from training.curriculum import phases
from training.curriculum.documents import Json
from training.curriculum.models import Curriculum, Phase


class Stage(NamedTuple):
    phase: Phase
    # None until it has begun.
    steps: Span | None
    # `steps` or `success_rate`, once the next has begun.
    ended_by: str
    is_last: bool
    # What its target is compared with. Only the present one has it, once enough has come.
    success_rate: float | None

    @property
    def is_present(self) -> bool:
        return bool(self.steps and not self.ended_by)

    @property
    def heaviest(self) -> list[tuple[str, float]]:
        return sorted(self.phase.rules.weights.items(), key=lambda each: -each[1])[:3]

    @property
    def settings(self) -> Json:
        harness: Json = msgspec.to_builtins(self.phase.rules.harness)
        return phases.config(self.phase.rules) | harness


class Relaxation(NamedTuple):
    code: str
    steps: int
    latest: int


def stages(curriculum: Curriculum, ordered: Sequence[Phase]) -> list[Stage]:
    return [_stage(curriculum, *pair) for pair in zip_longest(ordered, ordered[1:])]


def relaxations(curriculum: Curriculum, span: Span) -> list[Relaxation]:
    alike = curriculum.batches.filter(step__range=span).values_list("relaxed")
    found: dict[str, Relaxation] = {}
    for codes, steps, latest in alike.annotate(Count("step"), Max("step")):
        for code in codes:
            so_far = found.get(code, Relaxation(code, 0, 0))
            found[code] = Relaxation(code, so_far.steps + steps, max(so_far.latest, latest))
    return sorted(found.values(), key=lambda each: (-each.steps, each.code))


def _stage(curriculum: Curriculum, phase: Phase, following: Phase | None) -> Stage:
    if phase.first_step is None:
        return Stage(phase, None, "", not following, None)
    if following and following.first_step is not None:
        steps = Span(phase.first_step, following.first_step - 1)
        return Stage(phase, steps, following.begun_by, False, None)
    rate = phases.success_rate(curriculum, phase.rules, phase.first_step)
    # Its first batch may have come since the curriculum's row was read.
    steps = Span(phase.first_step, max(curriculum.steps - 1, phase.first_step))
    return Stage(phase, steps, "", not following, rate)
