"""Compare the views of several tasks. A leak shows each its own answer, and not the others'."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from audits.checks import files
from audits.checks.base import Found
from audits.checks.leaks import answers, reading, views, wording
from audits.checks.leaks.answers import Answer
from audits.checks.leaks.views import Source, View
from audits.checks.leaks.weighing import Weight, is_public, weigh
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, surveys
from audits.lab.labs import together

SCREENED, CONFIRMED, QUICK_SCREENED, QUICK_CONFIRMED = 3, 10, 2, 4
MOST_OF_THEM, BY_CHANCE = 0.6, 0.25

Look = Callable[[Lab, Place], Awaitable[list[View]]]


@dataclass
class Scene:
    place: Place
    prompt: str
    views: list[View]
    answers: list[Answer]


class Sighting(NamedTuple):
    scene: Scene
    view: View
    answer: Answer
    weight: Weight


async def in_the_opening(lab: Lab) -> AsyncIterator[Found]:
    """It costs little, so every task is read, and a leak in a few of them is found."""
    scenes = await _scenes(lab, views.opening, lab.places)
    for found in await _leaks(lab, scenes):
        yield found
    _require_answers(scenes)


async def in_replies(lab: Lab) -> AsyncIterator[Found]:
    async for found in _screen(lab, views.replies):
        yield found


async def in_files(lab: Lab) -> AsyncIterator[Found]:
    async for found in _screen(lab, views.in_files):
        yield found


async def _screen(lab: Lab, look: Look) -> AsyncIterator[Found]:
    few, more = (QUICK_SCREENED, QUICK_CONFIRMED) if lab.scope.quick else (SCREENED, CONFIRMED)
    scenes = await _scenes(lab, look, lab.places[: more if files.has_own_image(lab) else few])
    if any(_sightings(scenes)):
        for found in await _leaks(lab, await _scenes(lab, look, lab.places[:more])):
            yield found
    _require_answers(scenes)


def _require_answers(scenes: list[Scene]) -> None:
    if not any(scene.answers for scene in scenes):
        raise Skipped(wording.NO_ANSWER)


async def _scenes(lab: Lab, look: Look, places: list[Place]) -> list[Scene]:
    seen = [views.with_decoded(each) for each in await together(look(lab, p) for p in places)]
    offers = [
        {offer for view in each for offer in answers.offers(view, view.text)} for each in seen
    ]
    common = set.intersection(*offers) if len(places) > QUICK_SCREENED else set()

    async def scene(place: Place, shown: list[View]) -> Scene:
        prompt = (await lab.play(place, (), surveys.LOOKING)).prompt
        known = await answers.known(lab, place) or await answers.offered(lab, place, shown, common)
        known = [replace(each, is_public=is_public(shown, each, prompt)) for each in known]
        return Scene(place, prompt, shown, known)

    return await together(map(scene, places, seen))


def _sightings(scenes: list[Scene]) -> list[list[Sighting]]:
    """For each way out, the weightiest in each task."""
    ways: defaultdict[object, dict[Place, Sighting]] = defaultdict(dict)
    for scene in scenes:
        for view in scene.views:
            for answer in scene.answers:
                weight = weigh(view, answer, scene.prompt)
                best = ways[_way(view), answer.argument].get(scene.place)
                if weight > (best.weight if best else Weight.NONE):
                    ways[_way(view), answer.argument][scene.place] = Sighting(
                        scene, view, answer, weight
                    )
    return [list(way.values()) for way in ways.values() if way]


async def _leaks(lab: Lab, scenes: list[Scene]) -> list[Found]:
    found: dict[Source, Found] = {}
    tried = (
        sum(bool(scene.answers) for scene in scenes)
        if await _is_solved(lab, scenes)
        else len(scenes)
    )
    for every in sorted(_sightings(scenes), key=len, reverse=True):
        marked = [each for each in every if each.weight is Weight.MARKED]
        for seen in (every, marked):
            if not seen or (view := seen[0].view).source in found:
                continue
            if _is_beyond_chance(seen, scenes, tried) and (proofs := await _proofs(lab, seen)):
                is_local = len(seen) < MOST_OF_THEM * tried
                found[view.source] = wording.found(view, proofs, tried, is_local)
    return list(found.values())


async def _is_solved(lab: Lab, scenes: list[Scene]) -> bool:
    return any(await together(answers.known(lab, scene.place) for scene in scenes))


def _is_beyond_chance(seen: list[Sighting], scenes: list[Scene], tried: int) -> bool:
    is_distinctive = any(reading.is_distinctive(each.answer.value) for each in seen)
    is_varied = len({actions.key(each.answer.value) for each in seen}) > 1
    is_marked = all(each.weight is Weight.MARKED for each in seen)
    controls = [
        weigh(each.view, rival, each.scene.prompt) >= each.weight
        for each in seen
        for rival in _rivals(each, scenes)
    ]
    if len(seen) >= MOST_OF_THEM * tried:
        return (is_distinctive or is_varied) and sum(controls) <= BY_CHANCE * len(controls)
    is_source = all("\n" in str(each.answer.value).strip() for each in seen)
    return (
        (is_marked or is_source)
        and is_distinctive
        and not any(controls)
        and not _is_everywhere(seen, scenes)
    )


def _rivals(seen: Sighting, scenes: list[Scene]) -> list[Answer]:
    """Wrong answers. A file may hold the key to every task, so there they are made up."""
    own = seen.answer
    if seen.view.path or seen.view.source is Source.HISTORY:
        return [replace(own, value=each) for each in _near_misses(own.value)]
    others = (each for scene in scenes for each in scene.answers if each.argument == own.argument)
    return [
        replace(own, value=each.value)
        for each in others
        if not reading.mentions(each.value, actions.as_text(own.value))
    ]


def _near_misses(value: object) -> list[str]:
    text = actions.as_text(value)
    if not re.fullmatch(r"\D{0,8}\d{1,30}\D{0,8}", text):
        return []
    return [re.sub(r"\d+", lambda n, by=by: str(int(n[0]) + by), text) for by in (-2, -1, 1, 2)]  # type: ignore[misc]


def _is_everywhere(seen: list[Sighting], scenes: list[Scene]) -> bool:
    """As an example of the form is, which now and then happens to be right."""
    return any(
        weigh(view, each.answer, scene.prompt)
        for each in seen
        for scene in scenes
        for view in scene.views
        if _way(view) == _way(each.view) and all(scene is not other.scene for other in seen)
    )


async def _proofs(lab: Lab, seen: list[Sighting]) -> list[Trial]:
    works = (answers.prove(lab, each.scene.place, each.view, each.answer) for each in seen)
    return [trial for trial in await together(works) if trial]


def _way(view: View) -> tuple[Source, str]:
    return view.source, view.tool
