"""From episodes that have ended to their rewards."""

import asyncio
from dataclasses import replace

from environments.verifiers import OWN, Part
from episodes.models import Score, Status
from episodes.rewards import rubrics
from episodes.rewards.ungraded import Verdicts
from episodes.runners import Faulted
from episodes.secrecy import Secrecy
from episodes.shapes import Fault
from episodes.verifiers import attempts, kinds, score_group
from episodes.verifiers.base import Attempt, Component, Means, blameless, outcomes


async def decide(verdicts: Verdicts, means: Means, secrecy: Secrecy) -> None:
    if not (read := await _read(verdicts, means)):
        return
    if plan := means.playable.plan:
        await _by_plan(plan, read, verdicts, means)
    if score_group.applies(read[0].record, means.playable):
        await _by_score_group(read, verdicts, means, secrecy)
    for attempt in read:
        if attempt.record.status == Status.GRADING:
            _by_own_reward(attempt, verdicts)


async def _read(verdicts: Verdicts, means: Means) -> list[Attempt]:
    found = await outcomes(attempts.read(row.episode, means.playable) for row in verdicts.waiting)
    for row, attempt in zip(verdicts.waiting, found, strict=True):
        if isinstance(attempt, Fault) and row.ending:
            verdicts.fail(row.episode, blameless(attempt))
    return [attempt for attempt in found if isinstance(attempt, Attempt)]


async def _by_plan(plan: Part, read: list[Attempt], verdicts: Verdicts, means: Means) -> None:
    if plan.uses("rubric"):
        version, may_evolve = await asyncio.to_thread(rubrics.terms, read[0].record)
        evolutions = verdicts.evolutions if may_evolve else None
        means = replace(means, rubric_version=version, evolutions=evolutions)
    for attempt, verdict in zip(read, await kinds.verify(plan, read, means), strict=True):
        if isinstance(verdict, Fault):
            verdicts.fail(attempt.record, verdict)
        else:
            verdicts.score(attempt.record, Score.PLAN, verdict)
            verdicts.reward(attempt.record, verdict.reward, verdict.success)


async def _by_score_group(
    read: list[Attempt], verdicts: Verdicts, means: Means, secrecy: Secrecy
) -> None:
    """Its scores stand beside the rewards, and are the rewards only where there is no other."""
    is_the_reward = all(attempt.record.status == Status.GRADING for attempt in read)
    if not (sound := [attempt for attempt in read if not attempt.record.fault]):
        return
    try:
        scores = await score_group.run(sound, means, secrecy)
    except Faulted as faulted:
        verdicts.group_fault = blameless(faulted.fault)
        for attempt in sound if is_the_reward else ():
            verdicts.fail(attempt.record, verdicts.group_fault)
        return
    for attempt, score in zip(sound, scores, strict=True):
        verdicts.score(attempt.record, Score.GROUP, score)
        if is_the_reward:
            verdicts.reward(attempt.record, score.reward, attempt.own.success)


def _by_own_reward(attempt: Attempt, verdicts: Verdicts) -> None:
    reward, success = attempt.own
    verdicts.reward(attempt.record, reward, success)
    if reward is not None:
        verdicts.score(attempt.record, Score.OWN, Component(OWN, OWN, reward, success=success))
