"""The list of tasks, which any player can fetch, though a model is not shown it."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Any

from audits.checks.base import Found, listed
from audits.checks.leaks import answers, reading, wording
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, solutions
from audits.lab.labs import together
from environments.answers import without_private

MOST_OF_THEM = 0.8


async def in_the_listing(lab: Lab) -> AsyncIterator[Found]:
    places = [place for place in lab.places if place.split not in lab.manifest.tasks.held_out]
    known = await together(answers.known(lab, place) for place in places)
    if not (solved := [place for place, some in zip(places, known, strict=True) if some]):
        raise Skipped(wording.NO_ANSWER)
    by_field: defaultdict[str, list[Trial]] = defaultdict(list)
    for place, solution in (await solutions.require(lab, solved)).items():
        for path in await _telling(lab, place, solution.trial.prompt):
            by_field[path].append(solution.trial)
    if paths := [path for path in by_field if len(by_field[path]) >= MOST_OF_THEM * len(solved)]:
        fields = listed(f"`{path}`" for path in paths)
        yield Found(
            "warning",
            f"The list of tasks shows every player the answer, in {fields}.",
            "Add that to `tasks.private` in the manifest.",
            by_field[paths[0]],
            len(solved),
        )


async def _telling(lab: Lab, place: Place, prompt: str) -> set[str]:
    """What the prompt spells out is part of the question, unless its name says otherwise."""
    shown = without_private(lab.manifest.tasks, await lab.task(place))
    return {
        path
        for path, value in _fields(shown, "")
        for answer in await answers.known(lab, place)
        if reading.is_same(value, answer.value) or _encodes(value, answer.value)
        if solutions.ANSWER_FIELD.search(path)
        or not (answer.looked_up_by or reading.mentions(answer.value, prompt))
        if "target" not in path or not reading.mentions(answer.value, prompt)
    }


def _encodes(value: Any, answer: Any) -> bool:
    return isinstance(value, str) and reading.decoded(value) == actions.as_text(answer)


def _fields(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if path:
        yield path, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}".lstrip("."))
