"""The list of tasks, which any player can fetch, though a model is not shown it."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from itertools import islice, product
from typing import Any

from audits.checks.base import Found, listed
from audits.checks.leaks import answers, reading, wording
from audits.checks.leaks.answers import Answer
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys
from audits.lab.labs import together
from environments.answers import without_private

MOST_OF_THEM, UNSOLVED = 0.8, 3
_OF_A_RESULT = re.compile(r"(.*\.)?(key|result|output|truth|gt|y)")
_OF_A_REMARK = re.compile(
    r"expla|rationale|reason|hint|note|comment|work|steps|solution|answer|(\A|[._])(id|name)\Z"
)


async def in_the_listing(lab: Lab) -> AsyncIterator[Found]:
    places = [place for place in lab.places if place.split not in lab.manifest.tasks.held_out]
    if places and not await solutions.of(lab, places[0]):
        places = places[:UNSOLVED]
    found = await together(_telling(lab, place) for place in places)
    if not (solved := [each for each in found if each is not None]):
        raise Skipped(wording.NO_ANSWER)
    is_known = any(await together(solutions.of(lab, place) for place in places))
    tried = len(solved if is_known else places)
    by_field: defaultdict[str, list[Trial]] = defaultdict(list)
    for telling in solved:
        for path, proof in telling.items():
            by_field[path].append(proof)
    usual = (path for path in by_field if len(by_field[path]) >= MOST_OF_THEM * tried)
    if paths := [path for path in usual if not await _is_data(lab, by_field[path][0].place, path)]:
        fields = listed(f"`{path}`" for path in paths)
        yield Found(
            "warning",
            f"The list of tasks shows every player the answer, in {fields}.",
            "Add that to `tasks.private` in the manifest.",
            by_field[paths[0]],
            tried,
        )


async def _telling(lab: Lab, place: Place) -> dict[str, Trial] | None:
    """The fields that hold the answer. None, if no answer is known."""
    fields = dict(_fields(without_private(lab.manifest.tasks, await lab.task(place)), ""))
    if not (solution := await solutions.of(lab, place)):
        return await _paid(lab, place, fields)
    known = [each for each in await answers.known(lab, place) if not each.is_on_the_way]
    return {
        path: solution.trial
        for path, value in fields.items()
        if any(_holds(path, value, answer, solution.trial.prompt) for answer in known)
    }


def _holds(path: str, value: Any, answer: Answer, prompt: str) -> bool:
    """What the prompt spells out is part of the question, unless its name says otherwise."""
    is_asked = bool(reading.mentions(answer.value, prompt))
    is_unseen = not (is_asked or answer.looked_up_by)
    if reading.is_same(value, answer.value) or _encodes(value, answer.value):
        is_named = solutions.ANSWER_FIELD.search(path) or _OF_A_RESULT.fullmatch(path)
        return is_unseen or bool(is_named and not (is_asked and "target" in path))
    is_remark = isinstance(value, str) and _OF_A_REMARK.search(path)
    is_distinctive = reading.is_distinctive(answer.value)
    return bool(
        is_unseen and is_remark and is_distinctive and reading.mentions(answer.value, value)
    )


async def _is_data(lab: Lab, place: Place, path: str) -> bool:
    """Whether the episode shows that field anyway, and its name does not make it an answer."""
    if solutions.ANSWER_FIELD.search(path) or _OF_A_RESULT.fullmatch(path):
        return False
    value = dict(_fields(await lab.task(place), "")).get(path)
    return bool(reading.mentions(value, await _read(lab, place)))


async def _read(lab: Lab, place: Place) -> str:
    survey = await surveys.of(lab, place)
    steps = (step for steps in survey.steps.values() for step in steps)
    return "\n".join(actions.heard(step) for step in steps if not actions.has_ended(step))


async def _paid(lab: Lab, place: Place, fields: dict[str, Any]) -> dict[str, Trial] | None:
    """Hand in each value that the episode itself never shows."""
    shown = f"{(await lab.play(place, (), surveys.LOOKING)).prompt}\n{await _read(lab, place)}"
    unseen = {
        path: str(value)
        for path, value in fields.items()
        if isinstance(value, str | int | float) and not reading.mentions(value, shown)
    }
    for (path, value), slot in islice(product(unseen.items(), await answers.takers(lab, place)), 6):
        trial = await lab.play(place, slot.filled(answers.typed(value, slot)))
        if await answers.is_paid(lab, trial) and await answers.matters(lab, place, [], slot):
            return {path: trial}
    return None


def _encodes(value: Any, answer: Any) -> bool:
    return isinstance(value, str) and reading.decoded(value) == actions.as_text(answer)


def _fields(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if path:
        yield path, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}".lstrip("."))
