"""Evolving rubrics: a model proposes what tells a group's answers apart, and a judge rates them."""

import asyncio
import math
import statistics
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from environments import answers
from environments.verifiers import Part, Rubric
from episodes.rewards import rubrics
from episodes.rewards.evolving import MOST_PROPOSED, Criterion, Evolution, novel
from episodes.runners import Faulted
from episodes.shapes import Fault
from episodes.verifiers import asking, quoting, replies, sums
from episodes.verifiers.asking import Question, Ruling
from episodes.verifiers.base import (
    Attempt,
    Blameless,
    Component,
    Means,
    Verdict,
    blameless,
    outcomes,
    results,
)
from inference.asking import Unusable
from jobs.models import storable

NO_RUBRICS = Blameless(
    "verifier", "bad_reward", "The task has no rubrics until a writer has played it in a group."
)


class Proposal(Struct):
    text: Annotated[str, Meta(max_length=2_000, pattern=r"\w")]
    weight: Literal[1, -1]


def _proposals(value: object) -> list[Criterion]:
    try:
        proposed = msgspec.convert(value, list[Proposal], strict=False)
    except (msgspec.ValidationError, UnicodeError):
        raise Unusable('Each rubric needs a short "text" and a "weight" of 1 or -1.') from None
    if len(proposed) > MOST_PROPOSED:
        raise Unusable(f"It proposes more than {MOST_PROPOSED} rubrics.")
    return [Criterion(storable(each.text.strip()), each.weight) for each in proposed]


def _rating(value: object) -> float:
    if (rating := replies.number(value, 2)) not in (0, 1, 2):
        raise Unusable("The score must be 0, 1 or 2.")
    return rating


PROPOSE = Question(
    f"Propose up to {MOST_PROPOSED} new rubrics that tell the better of `answers` from the worse. "
    "Each is one criterion that can be checked in a single answer. Its weight is 1 if meeting it "
    "is good, and -1 if that is bad. Do not repeat one of `rubrics`, or give its mirror image, "
    "or that of another of your own. Propose none if those cover every difference that matters.",
    "rubrics",
    'a list, perhaps empty, of objects with "text" and "weight"',
    _proposals,
)
RATE = Question(
    "Rate how far `answer` fits the description in `rubric`, be that a merit or a flaw.",
    "score",
    "0 (not at all), 1 (in part) or 2 (fully)",
    _rating,
)

Ratings = list[Component] | Fault


async def verify(part: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
    if means.evolutions is None or len(attempts) < 2:
        return await outcomes(_as_they_stand(part, attempt, means) for attempt in attempts)
    try:
        return await _evolving(part, attempts, means)
    except Faulted as faulted:
        return [faulted.fault] * len(attempts)


async def _as_they_stand(part: Part, attempt: Attempt, means: Means) -> Component:
    version = means.rubric_version
    active = await asyncio.to_thread(rubrics.active, attempt.record, part.name, version)
    if not (criteria := _persistent(part, attempt) + active):
        raise Faulted(NO_RUBRICS)
    return _total(part, await _rate(part, attempt, means, criteria), version)


async def _evolving(part: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
    """The old rubrics come first, so that an answer that breaks the judge is not proposed on."""
    record, version = attempts[0].record, means.rubric_version
    active = await asyncio.to_thread(rubrics.active, record, part.name, version)
    persistent = _persistent(part, attempts[0])
    known = persistent + active
    rated = await outcomes(_rate(part, attempt, means, known) for attempt in attempts)
    sound = [place for place, ratings in enumerate(rated) if not isinstance(ratings, Fault)]
    if len(sound) < 2:
        return [_verdict(part, ratings or NO_RUBRICS, version) for ratings in rated]
    try:
        proposal = await _propose(part, [attempts[place] for place in sound], means, known)
    except Faulted as faulted:
        return [each if isinstance(each, Fault) else blameless(faulted.fault) for each in rated]
    new = novel(proposal.value, known)
    further = await outcomes(_rate(part, attempts[p], means, new, len(known)) for p in sound)
    for place, more in zip(sound, further, strict=True):
        rated[place] = _joined(rated[place], more)
    if len(whole := [ratings for ratings in rated if not isinstance(ratings, Fault)]) > 1:
        measured = _measured(whole, persistent, active, new)
        assert means.evolutions is not None
        means.evolutions.append(Evolution(part.name, *measured, proposal.reasoning))
    verdicts = [_verdict(part, ratings, version) for ratings in rated]
    if payer := next((each for each in verdicts if isinstance(each, Component)), None):
        payer.judge, payer.usage = proposal.judge, proposal.usage
    return verdicts


def _measured(
    rated: list[list[Component]],
    persistent: list[Criterion],
    active: list[Criterion],
    new: list[Criterion],
) -> tuple[list[Criterion], list[Criterion], list[Criterion]]:
    """Each with the spread of its ratings, which come in the order of the three lists."""
    spreads = (statistics.pstdev(each.reward for each in on) for on in zip(*rated, strict=True))

    def measure(criteria: list[Criterion]) -> list[Criterion]:
        return [Criterion(each.text, each.weight, next(spreads)) for each in criteria]

    return measure(persistent), measure(active), measure(new)


def _persistent(part: Part, attempt: Attempt) -> list[Criterion]:
    name = part.rubrics_field
    given = [*part.rubrics, *_in_field(name, answers.field(attempt.task, name) if name else None)]
    return [Criterion(each.text, each.weight) for each in given]


def _in_field(name: str, cell: object) -> list[Rubric]:
    """A list of texts or of rubrics. A table's cell may hold that as JSON, or one text a line."""
    if cell is None:
        return []
    try:
        if isinstance(cell, str):
            is_json = cell.lstrip().startswith("[")
            cell = msgspec.json.decode(cell) if is_json else [*filter(str.strip, cell.splitlines())]
        listed = msgspec.convert(cell, list[str | Rubric])
    except msgspec.MsgspecError:
        detail = f"The task's {name!r} is not a list of texts, or of objects with text and weight."
        raise Faulted(Blameless("verifier", "exception", detail)) from None
    return [Rubric(each) if isinstance(each, str) else each for each in listed]


async def _propose(
    part: Part, attempts: list[Attempt], means: Means, known: list[Criterion]
) -> Ruling[list[Criterion]]:
    data = quoting.task(part, attempts[0], means) | {
        "answers": [quoting.aloud(attempt.answer) for attempt in attempts],
        "rubrics": [{"text": each.text, "weight": each.weight} for each in known],
    }
    return await asking.ask(part, means, PROPOSE, data)


async def _rate(
    part: Part, attempt: Attempt, means: Means, criteria: list[Criterion], before: int = 0
) -> list[Component]:
    """A rubric's text may give the answer away, so it is kept with the reasoning."""
    data = quoting.task(part, attempt, means) | {"answer": quoting.aloud(attempt.answer)}
    rulings = await results(
        asking.ask(part, means, RATE, data | {"rubric": each.text}) for each in criteria
    )
    return [
        ruling.component(
            f"rubric {number}",
            "judge",
            ruling.value / 2,
            weight=criterion.weight,
            reasoning=f"{criterion.text}\n\n{ruling.reasoning}",
        )
        for number, (criterion, ruling) in enumerate(
            zip(criteria, rulings, strict=True), before + 1
        )
    ]


def _joined(first: Ratings, second: Ratings) -> Ratings:
    if isinstance(first, Fault):
        return first
    return second if isinstance(second, Fault) else first + second


def _verdict(part: Part, ratings: Ratings, version: int) -> Verdict:
    return ratings if isinstance(ratings, Fault) else _total(part, ratings, version)


def _total(part: Part, ratings: list[Component], version: int) -> Component:
    possible = max(1, math.fsum(each.weight for each in ratings if each.weight > 0))
    reward = sums.weighted(ratings) / possible
    return Component(part.name, part.kind, reward, rubric_version=version, parts=ratings)
