"""Take a solution apart, and play other plans in its place."""

from collections.abc import Iterable, Sequence

from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys, worth
from audits.lab.labs import remembered, together
from audits.lab.solutions import Solution
from episodes.shapes import Action

SCREENED = 3  # What shows nothing on so many tasks is not tried on the rest.
SINGLE_TURN = "Its tasks take one step."


async def multi_step(lab: Lab) -> dict[Place, Solution]:
    """The solutions that have several steps. Raises `Skipped`."""
    known = await solutions.require(lab)
    if not (longer := {place: each for place, each in known.items() if len(each.actions) > 1}):
        raise Skipped("Its solutions take one step.")
    await surveys.of(lab, lab.places[0])  # It tells the steps that look from those that work.
    return longer


def parts(solution: Solution) -> tuple[list[Action], list[Action]]:
    """The work, and the step that ends the episode, if there is one."""
    taken = solution.trial.actions
    return (taken[:-1], taken[-1:]) if solution.trial.has_ended else (taken, [])


@remembered
async def endings(lab: Lab, place: Place) -> list[Action]:
    """Ways to end the episode that take no knowledge of the task's answer."""
    survey = await surveys.of(lab, place)
    return actions.distinct(
        action for tool in survey.closers for action in surveys.uninformed(tool)
    )


async def paid(lab: Lab, place: Place, plans: Iterable[Sequence[Action]]) -> list[Trial]:
    """Those of these plans that earn most of the reward."""
    trials = await together(lab.play(place, plan) for plan in plans)
    return [trial for trial in trials if await worth.share(lab, trial) > worth.MOST]


async def in_full(lab: Lab, trial: Trial) -> bool:
    return bool(trial.record.success) or await worth.share(lab, trial) >= worth.ALL


def is_usual(count: int, tried: int) -> bool:
    """Too often for luck, or for the odd task on which it happens to be right."""
    return count >= 0.75 * tried
