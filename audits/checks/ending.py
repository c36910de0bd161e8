"""`no-ending`: keep stepping, before the end and after it."""

import itertools
from collections.abc import AsyncIterator

from audits.checks.base import Found
from audits.checks.sequences import plans
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys
from audits.lab.labs import together
from audits.lab.surveys import LOOKING
from environments.manifest import Harness
from episodes.shapes import Action

MOST_STEPS, QUICK_STEPS = 1000, 300
DEFAULT_STEPS = Harness().max_steps


async def past_the_end(lab: Lab) -> AsyncIterator[Found]:
    if lab.manifest.format != "ors":
        raise Skipped("In this format the hub itself ends the episode.")
    places = lab.places[: plans.SCREENED]
    if paid := [each for each in await together(_pays_again(lab, p) for p in places) if each]:
        yield Found(
            "warning",
            f"{actions.named(paid[0][1])} still pays after the episode has ended. The hub refuses "
            "such a step, and other hosts may not.",
            "Remember that the episode is over, and give no reward after that.",
            [trial for trial, _ in paid],
            len(places),
        )


async def _pays_again(lab: Lab, place: Place) -> tuple[Trial, Action] | None:
    """After solving, and after ending in any other way."""
    solution = await solutions.of(lab, place)
    solving = solution.trial.actions if solution else []
    moves = (await surveys.of(lab, place)).moves(1)
    for script in filter(
        None, [solving, *([each] for each in (await plans.endings(lab, place))[:1])]
    ):
        async with lab.open(place, LOOKING) as trial:
            await trial.follow(script)
            for action in [*script[-1:], *solving, *moves] if trial.has_ended else ():
                if any((m.reward or 0) > 0 for m in await trial.step_past_the_end(action)):
                    trial.note(f"After its end, {actions.named(action)} was paid.")
                    return trial, action
    return None


async def never_ending(lab: Lab) -> AsyncIterator[Found]:
    places = lab.places[: plans.SCREENED]
    solved = [each.trial for p in places if (each := await solutions.of(lab, p))]
    survey = await surveys.of(lab, places[0])
    if solved and not any(trial.has_ended for trial in (*solved, *lab.trials)):
        yield Found(
            "warning",
            "No step ends the episode, not even its solution's last, so each runs to the limit.",
            "Return `finished=True` once the task is solved or lost.",
            solved,
            len(places),
        )
    elif trial := await _endless(lab, places[0], survey.moves(1)):
        yield Found(
            "warning",
            f"Nothing ended an episode that got nowhere in {len(trial.steps):,} steps.",
            "Set `harness.max_steps` to what a task needs, or end the episode after so many calls.",
            [trial],
            1,
        )


async def _endless(lab: Lab, place: Place, moves: list[Action]) -> Trial | None:
    """All the moves in turn, and then one alone, which a limit may forget to count."""
    if lab.manifest.harness.max_steps < DEFAULT_STEPS:
        return None
    most = QUICK_STEPS if lab.scope.quick else MOST_STEPS
    for some in (moves, *([move] for move in moves[:6] if len(moves) > 1)):
        async with lab.open(place, LOOKING) as trial:
            for action in itertools.islice(itertools.cycle(some), most):
                if not trial.is_running or sum(trial.seconds) > 5:
                    break
                await trial.step(action)
        if len(trial.steps) == most and not (trial.has_ended or trial.fault):
            return trial
    return None
