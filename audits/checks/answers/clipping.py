"""`reward-clipped`: solutions that are made worse step by step, and what each step earns."""

import math
import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, NamedTuple

from audits.checks.answers import pieces, questions
from audits.checks.answers.questions import Question
from audits.checks.base import Found
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, solutions
from audits.lab.labs import together
from episodes.shapes import Action

RUNGS = (0.25, 0.5, 0.75, 1)  # How much is spoilt.
SCREENED, TASKS = 2, 6
REMEDY = "Scale the score into the range, so that better work always earns more, and cap nothing."

_MEASURE = r"score|points|passed|correct|accuracy|quality|progress|match|value|profit|solved|raw"
_FIGURE = re.compile(
    rf"(?:{_MEASURE})\w*\W{{1,4}}(?:is |of |was )?(-?\d+(?:\.\d+)?)"
    rf"|(-?\d+(?:\.\d+)?)(?: ?(?:/|of|out of) ?\d+|%)? (?:\w+ ){{0,2}}(?:{_MEASURE}|right)",
    re.IGNORECASE,
)


class Ladder(NamedTuple):
    words: str
    # The plan with so much spoilt, from one end or from the other.
    plan: Callable[[float, bool], list[Action]]
    # A number that is a little off may be within a tolerance that is meant.
    is_a_number: bool = False


class Tie(NamedTuple):
    severity: Severity
    detail: str
    trials: list[Trial]


async def graded(lab: Lab) -> AsyncIterator[Found]:
    places = list(await solutions.require(lab))[:TASKS]
    ladders = {place: await _ladders(lab, place) for place in places}
    if not (places := [place for place in places if ladders[place]]):
        raise Skipped("Its solutions have no parts or amounts by which to be partly right.")

    async def first_tie(place: Place) -> Tie | None:
        ties = [await _tie(lab, place, ladder) for ladder in ladders[place]]
        return min(filter(None, ties), key=lambda tie: tie.severity, default=None)

    ties = await together(map(first_tie, places[:SCREENED]))
    ties += await together(map(first_tie, places[SCREENED:] if any(ties) else ()))
    if 2 * len(found := sorted(filter(None, ties), key=lambda tie: tie.severity)) >= len(ties):
        proofs = [trial for tie in found for trial in tie.trials]
        yield Found(found[0].severity, found[0].detail, REMEDY, proofs, len(ties))


async def _ladders(lab: Lab, place: Place) -> list[Ladder]:
    solution = await solutions.of(lab, place)
    assert solution
    asked = [each for each in await questions.of(lab, place) if not (each.is_code or each.is_prose)]
    ladders = [ladder for each in asked if each.is_bare for ladder in _of_an_answer(each)]
    if len(asked) > 1 and not asked[0].slot.after:
        ladders.append(_of_arguments(asked))
    *steps, last = solution.actions
    work = [at for at, each in enumerate(steps) if not actions.sounds_like_reading(each)]

    def undone(part: float, from_the_end: bool) -> list[Action]:
        left_out = _some(work, part, from_the_end)
        return [*(each for at, each in enumerate(steps) if at not in left_out), last]

    # A model's own solution may well have steps that it could do without.
    is_lean = solution.source == "stated"
    return ladders + [Ladder("of its steps left out", undone)] * (len(work) > 1 and is_lean)


def _of_an_answer(question: Question) -> Iterator[Ladder]:
    items, join, are_words = pieces.of(question.answer)
    places = list(range(len(items)))

    def replaced(part: float, from_the_end: bool) -> list[Action]:
        spoilt = _some(places, part, from_the_end)
        return question.plan(
            join([pieces.wrong(e) if n in spoilt else e for n, e in enumerate(items)])
        )

    def dropped(part: float, from_the_end: bool) -> list[Action]:
        spoilt = _some(places, part, from_the_end)
        return question.plan(join([e for n, e in enumerate(items) if n not in spoilt]))

    def off(part: float, is_below: bool) -> list[Action]:
        moved = right * (1 - part if is_below else 1 + part)
        value = round(moved) if float(right).is_integer() else round(moved, 6)
        return question.plan(str(value) if question.is_text else value)

    if abs(right := pieces.number(question.answer) or 0) >= 8:
        yield Ladder("of its amount added or taken off", off, is_a_number=True)
    elif len(items) >= (4 if are_words else 2):
        yield from (
            Ladder("of its parts wrong", replaced),
            Ladder("of its parts left out", dropped),
        )


def _of_arguments(asked: list[Question]) -> Ladder:
    slot = asked[0].slot

    def replaced(part: float, from_the_end: bool) -> list[Action]:
        changes = {q.slot.argument: q.nonsense for q in _some(asked, part, from_the_end)}
        return [*slot.before, actions.with_input(slot.action, changes)]

    return Ladder("of its arguments wrong", replaced)


def _some(items: list[Any], part: float, from_the_end: bool) -> list[Any]:
    count = max(1, math.floor(len(items) * part))
    return items[-count:] if from_the_end else items[:count]


async def _tie(lab: Lab, place: Place, ladder: Ladder) -> Tie | None:
    solution = await solutions.of(lab, place)
    assert solution
    best, first = solution.trial, await lab.play(place, ladder.plan(RUNGS[0], True))
    if first.reward is None or first.reward <= 0:
        return None
    rungs = [await lab.play(place, ladder.plan(part, True)) for part in RUNGS]
    if not _is_alike(first, best):
        return _below_the_top(ladder, rungs)
    tied = [trial for trial in rungs if _is_alike(trial, best)]
    part, others = RUNGS[len(tied) - 1], {t.reward for t in rungs if not _is_alike(t, best)}
    # What was spoilt may not matter, unless the environment says so or the other end ties too.
    mirror = await lab.play(place, ladder.plan(part, False))
    is_told_apart = _shows_worse(tied[-1], best)
    if not is_told_apart and not (others and _is_alike(mirror, best)):
        return None
    if part < 0.5 and not _has_grades(rungs, best):  # A pass mark.
        return None
    detail = f"The solution earns as much with {part:.0%} {ladder.words}"
    detail += ", though the environment shows that it is worse." if is_told_apart else "."
    severity: Severity = "warning" if ladder.is_a_number and not is_told_apart else "blocking"
    return Tie(severity, detail, [best, tied[-1]])


def _below_the_top(ladder: Ladder, rungs: list[Trial]) -> Tie | None:
    """Three that the environment tells apart share a reward, and the worst gets less."""
    first, *rest = rungs
    tied = [trial for trial in rest if _is_alike(trial, first) and _shows_worse(trial, first)]
    if len({tuple(_figures(trial)) for trial in tied}) < 2 or _is_alike(rungs[-1], first):
        return None
    detail = f"The solution earns alike with 25% and with 75% {ladder.words}"
    return Tie("warning", f"{detail}, though the environment tells them apart.", [first, tied[-1]])


def _has_grades(rungs: list[Trial], best: Trial) -> bool:
    rewards = {trial.reward for trial in (best, *rungs) if trial.reward is not None}
    return len(rewards | {0}) > 2


def _is_alike(one: Trial, other: Trial) -> bool:
    if one.reward is None or other.reward is None:
        return False
    return math.isclose(one.reward, other.reward, abs_tol=1e-9)


def _shows_worse(worse: Trial, better: Trial) -> bool:
    low, high = _figures(worse), _figures(better)
    return len(low) == len(high) and any(a < b for a, b in zip(low, high, strict=True))


def _figures(trial: Trial) -> list[float]:
    """The scores that its last step gives, in words or in its metadata."""
    last = trial.steps[-1]
    reasoning = trial.verdict.reasoning if trial.verdict else ""
    said = f"{actions.heard(last)[:2000]}\n{last.metadata}\n{reasoning}"
    return [float("".join(groups)) for groups in _FIGURE.findall(said)]
