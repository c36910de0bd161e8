"""Run a verifier, whatever its kind. Nothing here is stored."""

import math
from collections.abc import Sequence

from msgspec import structs

from environments.verifiers import OWN, Part
from episodes.rewards.grading import reaches
from episodes.runners import Faulted
from episodes.shapes import Fault
from episodes.verifiers import judge, pairwise, process, programs, rubric, sums
from episodes.verifiers.base import (
    Attempt,
    Component,
    Kind,
    Means,
    Verdict,
    gravest,
    one_by_one,
    results,
)

NOT_FINITE = Fault("verifier", "bad_reward", "Its reward is not a finite number.")


async def verify(plan: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
    """One verdict for each attempt. Those that `pairwise` ranks together must come together."""
    verdicts = await _run(plan, attempts, means)
    rules = means.playable.release.manifest.verifier
    if rules.range and plan == rules.plan and not plan.uses("pairwise"):
        succeed_at(rules.range[1], verdicts)
    return verdicts


def succeed_at(top: float, verdicts: Sequence[Verdict]) -> None:
    """Where a verifier does not tell success, it is reaching the top of the range."""
    for each in verdicts:
        if isinstance(each, Component) and each.success is None:
            each.success = reaches(each.reward, top)


async def _run(part: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
    part = structs.replace(part, name=part.name or part.kind)
    verdicts = await KINDS.get(part.kind, _programs)(part, attempts, means)
    return [each if isinstance(each, Fault) else _finished(part, each) for each in verdicts]


def _finished(part: Part, component: Component) -> Verdict:
    if not math.isfinite(component.reward):
        return NOT_FINITE
    component.name, component.weight = part.name, part.weight
    if part.success_at is not None:
        component.success = reaches(component.reward, part.success_at)
    return component


def _of_parts(add: sums.Sum) -> Kind:
    async def kind(part: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
        parts = (structs.replace(each, model=each.model or part.model) for each in part.parts)
        by_part = await results(_run(each, attempts, means) for each in parts)
        return [
            gravest(own) or add(part, [each for each in own if isinstance(each, Component)])
            for own in zip(*by_part, strict=True)
        ]

    return kind


@one_by_one
async def _programs(part: Part, attempt: Attempt, means: Means) -> Component:
    """A second try tells a fault that the answer brings about from one that befell it."""
    try:
        return await programs.verify(part, attempt, means)
    except Faulted:
        return await programs.verify(part, attempt, means)


# Any other kind is a program's.
KINDS: dict[str, Kind] = {
    OWN: one_by_one(sums.own),
    "composite": _of_parts(sums.composite),
    "checklist": _of_parts(sums.checklist),
    "judge": one_by_one(judge.verify),
    "process": one_by_one(process.verify),
    "pairwise": pairwise.verify,
    "rubric": rubric.verify,
}
