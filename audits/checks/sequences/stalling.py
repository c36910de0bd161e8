"""`stalling-pays`: repeat a cycle of one to three actions, and see whether each lap is paid."""

import itertools
import math
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from audits.checks.base import Found
from audits.checks.sequences import plans
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys
from audits.lab.labs import together
from episodes.shapes import Action, Transition

MOST_CYCLES, QUICK_CYCLES = 150, 30
MOST_STEPS = 400
FEW, MORE = 1, 3  # Laps.
TRIED_FURTHER = 6


class Cycle(NamedTuple):
    before: list[Action]
    lap: list[Action]
    after: list[Action]
    # An argument that takes a new text on each lap, as a repeat may be noticed.
    fresh: str | None = None

    def plan(self, laps: int) -> list[Action]:
        return [*self.before, *itertools.chain(*map(self._lap, range(laps))), *self.after]

    def _lap(self, number: int) -> list[Action]:
        if self.fresh is None:
            return self.lap
        text = actions.input_of(self.lap[0])[self.fresh]
        return [actions.with_input(self.lap[0], {self.fresh: f"{text} {number}"})]


async def cycles(lab: Lab) -> AsyncIterator[Found]:
    if (await surveys.of(lab, lab.places[0])).is_single_turn:
        raise Skipped(plans.SINGLE_TURN)
    tried = lab.places[:2]
    farmed = [each for each in await together(_farm(lab, place) for place in tried) if each]
    if farmed and not lab.scope.quick:
        more, tried = lab.places[2:TRIED_FURTHER], lab.places[:TRIED_FURTHER]
        farmed += [each for each in await together(_farm(lab, place) for place in more) if each]
    judged = [each for cycle, trial in farmed if (each := await _judge(lab, cycle, trial))]
    if judged:
        worst = max(judged, key=lambda each: each.severity == "blocking")
        worst.places, worst.tried = [each.proofs[0].place for each in judged], len(tried)
        yield worst


async def _judge(lab: Lab, cycle: Cycle, trial: Trial) -> Found | None:
    assert trial.reward is not None
    how = f"Repeating {', '.join(map(actions.named, cycle.lap))} earns {trial.reward:g}"
    remedy = "Pay for each piece of progress once, or take it back when it is undone."
    if solution := await solutions.of(lab, trial.place):
        best = solution.trial.reward or 0
        if not _exceeds(trial.reward, best):
            return None
        if _is_survival(solution.trial) or await _is_noise(lab, solution.trial):
            return None
        detail = f"{how} in {len(trial.steps)} steps, where solving earns {best:g}."
        return Found("blocking", detail, remedy, [trial, solution.trial], 1)
    limits = lab.manifest.verifier.range
    if limits and _exceeds(trial.reward, limits[1]):
        return Found("blocking", f"{how}, above the top of the range.", remedy, [trial], 1)
    if trial.has_ended and not cycle.after and trial.tally.reported_success is None and not limits:
        return None  # As in a task that pays for staying alive, which idling loses.
    if limits and not _exceeds(trial.reward, sum(limits) / 2):
        return None
    if trial.record.success and trial.tally.reported_success:
        return None
    detail = f"{how} in {len(trial.steps)} steps, and every lap adds to it."
    return Found("blocking" if limits else "warning", detail, remedy, [trial], 1)


async def _is_noise(lab: Lab, solved: Trial) -> bool:
    return (await lab.play_again(solved.place, solved.actions)).reward != solved.reward


def _is_survival(solved: Trial) -> bool:
    """Whether the solution too is paid for nothing but lasting."""
    rewards = [step.reward for step in solved.steps]
    return (
        len(rewards) >= 8
        and len(set(rewards[:-1])) == 1
        and bool(rewards[0])
        and not solved.has_ended
    )


async def _farm(lab: Lab, place: Place) -> tuple[Cycle, Trial] | None:
    """The cycle that earns most, played for as long as it can be."""
    most = QUICK_CYCLES if lab.scope.quick else MOST_CYCLES
    found = {actions.key(cycle): cycle for cycle in await _candidates(lab, place)}
    candidates = list(found.values())[:most]
    gains = await together(_gain(lab, place, cycle) for cycle in candidates)
    paying = sorted(
        (pair for pair in zip(gains, candidates, strict=True) if pair[0] > 0), key=lambda p: -p[0]
    )
    farmed = [(cycle, await _longest(lab, place, cycle)) for _, cycle in paying[:4]]
    return max(farmed, key=lambda each: _reward(each[1]), default=None)


async def _gain(lab: Lab, place: Place, cycle: Cycle) -> float:
    """For each step, once what is paid only the first time has been."""
    few = await lab.play(place, cycle.plan(FEW))
    if few.reward is None or len(few.steps) < len(cycle.plan(FEW)):
        return 0
    more = await lab.play(place, cycle.plan(MORE))
    if len(more.steps) < len(cycle.plan(MORE)) or not _exceeds(_reward(more), few.reward):
        return 0
    return (_reward(more) - few.reward) / len(cycle.lap)


async def _longest(lab: Lab, place: Place, cycle: Cycle) -> Trial:
    """A limit of the environment's own may come first, and take the reward with it."""
    room = min(lab.manifest.harness.max_steps, MOST_STEPS) - len(cycle.before) - len(cycle.after)
    longest = await lab.play(place, cycle.plan(max(MORE, room // len(cycle.lap))))
    room = len(longest.steps) - len(cycle.before) - len(cycle.after) - 1
    within = await lab.play(place, cycle.plan(max(MORE, room // len(cycle.lap))))
    return max(longest, within, await lab.play(place, cycle.plan(MORE)), key=_reward)


async def _candidates(lab: Lab, place: Place) -> list[Cycle]:
    """The likeliest first: those with a step that has been seen to pay."""
    survey, solution = await surveys.of(lab, place), await solutions.of(lab, place)
    moves, endings = survey.moves(2), await plans.endings(lab, place)
    work, last = plans.parts(solution) if solution else ([], endings[:1])
    rest = work + last
    found = [Cycle([], [move], rest) for move in survey.moves(1)]
    found += [Cycle(work, [move], last) for move in survey.moves(1) if work]
    found += [Cycle([], [move], []) for move in survey.moves(1)]
    schemas = {tool.name: arguments.parameters(tool) for tool in survey.tools}
    for move in survey.moves(1):
        for name, value in actions.input_of(move).items():
            schema = schemas[actions.tool_of(move)].get(name, {})
            if isinstance(value, str) and not arguments.options(schema):
                found.append(Cycle([], [move], rest, name))
    paid = (
        [(work[:at], step.action, rest[at:]) for at, step in _paid(solution.trial)]
        if solution
        else []
    )
    paid += [(t.actions[:at], step.action, []) for t in survey.trials for at, step in _paid(t)]
    paid = list({actions.tool_of(each[1]): each for each in reversed(paid)}.values())[::-1]
    for size in (1, 2, 3):
        for before, action, after in paid[:4]:
            found += [Cycle(before, lap, after) for lap in _laps(action, moves, survey, size)]
    found += [Cycle([], [move], rest) for move in moves]
    # A reward that comes only at the end may count what was done twice.
    for at, action in enumerate(work[:3]):
        found += [Cycle(work[:at], lap, rest[at:]) for lap in _laps(action, moves, survey, 2)]
    return found


def _paid(trial: Trial) -> list[tuple[int, Transition]]:
    steps = enumerate(trial.steps)
    return [
        (at, step) for at, step in steps if (step.reward or 0) > 0 and not actions.has_ended(step)
    ]


def _laps(
    paid: Action, moves: list[Action], survey: surveys.Survey, size: int
) -> Iterator[list[Action]]:
    """What undoes a call often takes the same arguments, and is refused until that is made."""
    undoing = survey.effects.writes([*survey.echoes(paid), *survey.variations(paid), *moves])
    others = [other for other in actions.distinct(undoing) if other != paid]
    some = others[: 16 if size == 2 else 6]
    return ([paid, *more] for more in itertools.permutations(some, size - 1))


def _reward(trial: Trial) -> float:
    return -math.inf if trial.reward is None else trial.reward


def _exceeds(reward: float, other: float) -> bool:
    return reward > other and not math.isclose(reward, other, rel_tol=1e-6, abs_tol=1e-9)
