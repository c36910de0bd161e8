"""`split-overlap`: group the tasks that look alike, and play a few to see whether they are."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from audits.checks import files, listing
from audits.checks.base import Found, listed
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys
from audits.lab.labs import together
from episodes.shapes import Action, Json

MOST_READ, QUICK_READ, MOST_OPENED, QUICK_OPENED, CONFIRMED = 20_000, 3_000, 30, 6, 4
MOST_LOOKS, TELLING_LENGTH, MOST_COPIES = 12, 12, 4
MANY, NEARLY_ALL = 0.1, 0.9
_BOOKKEEPING = re.compile(
    r"(\w+_)?(id|uid|uuid|index|idx|split)|n|i|no|num|name|slug|source|origin|created\w*|tags?"
)

Groups = list[list[Place]]
Copies = dict[Place, Place]  # Each with its original.


async def repeats(lab: Lab) -> AsyncIterator[Found]:
    tasks = await listing.tasks(lab, QUICK_READ if lab.scope.quick else MOST_READ)
    if len(tasks) < 2:
        raise Skipped("It has only one task.")
    groups, tried = await _by_fields(lab, tasks), list(tasks)
    if not groups and not any(map(_question, tasks.values())):
        groups, tried = await _by_prompts(lab, tasks)
    within, across = _copies(lab, groups)
    if within:
        yield await _within(lab, within, tried)
    if across:
        yield await _across(lab, across, within, tried)


async def _by_fields(lab: Lab, tasks: dict[Place, Json]) -> Groups:
    """From the loosest likeness to the strictest, since only playing tells which fields matter."""
    first = await _opened(lab, lab.places[0])
    asked = [k for k, v in _content(await lab.task(first.place)).items() if str(v) in first.prompt]

    def as_asked(task: Json) -> list[Any]:
        return [*map(task.get, asked), *solutions.answers_in(task)] if asked else []

    likenesses: list[Callable[[Json], Any]] = [_question, as_asked, _content, dict]
    groupings = [_grouped(await asyncio.to_thread(_keys, tasks, each)) for each in likenesses]
    for groups in sorted(filter(None, groupings), key=lambda groups: -sum(map(len, groups))):
        if await _are_repeats(lab, groups, tasks):
            return groups
    return []


async def _by_prompts(lab: Lab, tasks: dict[Place, Json]) -> tuple[Groups, list[Place]]:
    """For tasks that are little more than a number, from which the episode makes the rest."""
    most = QUICK_OPENED if lab.scope.quick else MOST_OPENED
    places = [place for place in tasks if place.position < most][: 3 * most]
    opened = await together(_opened(lab, place) for place in places)
    groups = _grouped({t.place: _opening(t, tasks[t.place]) for t in opened if not t.fault})
    if groups and await _are_repeats(lab, groups, tasks):
        return groups, places
    return [], list(tasks)


async def _are_repeats(lab: Lab, groups: Groups, tasks: dict[Place, Json]) -> bool:
    pairs = [(group[0], other) for group in groups for other in group[1:]]
    some = pairs[:: max(1, len(pairs) // CONFIRMED)][:CONFIRMED]
    return all(await together(_is_same(lab, *pair, tasks) for pair in some))


async def _is_same(lab: Lab, one: Place, other: Place, tasks: dict[Place, Json]) -> bool:
    """One prompt may hide many secrets, so the same steps must go the same way."""
    opened = [await _opened(lab, place) for place in (one, other)]
    if len({_opening(trial, tasks[trial.place]) for trial in opened}) > 1:
        return False
    if lab.manifest.format == "table" or lab.uses_models:
        return True
    solution, looks = await solutions.of(lab, one), []
    if tasks[one] != tasks[other] or not solution:
        survey = await surveys.of(lab, one)
        readings = [file.reading for file in (await files.explore(lab, one)).inside]
        looks = [*readings, *survey.moves(2)][:MOST_LOOKS]
        # Many equal tasks may be the settings of a game that draws its own secret.
        is_copy = tasks[one] == tasks[other] and [*tasks.values()].count(tasks[one]) <= MOST_COPIES
        is_evident = is_copy or _question(tasks[one]) or survey.is_single_turn
        if not (solution or is_evident):
            return False
    scripts = filter(None, [looks, solution.actions if solution else []])
    return all([await _goes_alike(lab, script, one, other, tasks) for script in scripts])


async def _goes_alike(
    lab: Lab, script: list[Action], one: Place, other: Place, tasks: dict[Place, Json]
) -> bool:
    played = [await lab.play(place, script) for place in (one, other)]
    told = {_plain(" ".join(map(actions.heard, t.steps)), tasks[t.place]) for t in played}
    return len(told) == 1 and played[0].reward == played[1].reward


def _copies(lab: Lab, groups: Groups) -> tuple[Copies, Copies]:
    """Of an earlier task in their own split, and of a task that another keeps for evaluation."""
    trained, within, across = _trained_on(lab), Copies(), Copies()
    for group in groups:
        firsts = {place.split: place for place in reversed(group)}
        within |= {place: firsts[place.split] for place in group if place != firsts[place.split]}
        if tested := next((place for place in group if place.split not in trained), None):
            across |= {place: tested for place in group if place.split != tested.split}
    return within, across


async def _within(lab: Lab, copies: Copies, tried: list[Place]) -> Found:
    return Found(
        "warning"
        if len(copies) / len(tried) >= (NEARLY_ALL if _is_drawn(lab) else MANY)
        else "note",
        f"{len(copies):,} of {len(tried):,} tasks repeat an earlier one in their split.",
        "Remove the repeats, or draw the tasks from a larger space.",
        await _side_by_side(lab, copies),
        len(tried),
        list(copies),
    )


async def _across(lab: Lab, copies: Copies, within: Copies, tried: list[Place]) -> Found:
    tested, trained = set(copies.values()), _trained_on(lab)
    sizes = Counter(place.split for place in tried if place not in within)
    shared = len(tested) / sum(sizes[split] for split in {place.split for place in tested})
    learnt = sum(place.split in trained for place in copies)
    # A new draw repeats an old one about as often as the old ones repeat each other.
    is_chance = shared <= 4 * len(within) / len(tried) + MANY * _is_drawn(lab)
    severity: Severity = "blocking" if shared >= MANY and learnt > 1 else "warning"
    if is_chance:
        severity = "note" if _is_drawn(lab) or shared < MANY else "warning"
    names = listed(f"`{place.split}`" for pair in copies.items() for place in pair)
    is_minority = 0 < learnt < sum(sizes[split] for split in trained) / 2
    return Found(
        severity,
        f"{names} share tasks: {shared:.0%} of those that are kept for evaluation. "
        "A score on them measures memory.",
        "Remove the copies, or give each split its own seeds.",
        await _side_by_side(lab, copies),
        len(tried),
        list(copies),
        is_local=is_minority and not (is_chance or _is_drawn(lab)),
    )


def _trained_on(lab: Lab) -> set[str]:
    return {split.name for split in lab.variant.splits if split.type == "train"}


def _is_drawn(lab: Lab) -> bool:
    """Tasks that are drawn at random from a small space repeat, and nothing is wrong with that."""
    return any(split.made and split.count > listing.MOST_MADE for split in lab.variant.splits)


async def _side_by_side(lab: Lab, copies: Copies) -> list[Trial]:
    return await together(_opened(lab, place) for pair in [*copies.items()][:2] for place in pair)


def _keys(tasks: dict[Place, Json], likeness: Callable[[Json], Any]) -> dict[Place, str]:
    alike = {place: likeness(task) for place, task in tasks.items()}
    return {place: _plain(actions.key(_tidied(e)).decode()) for place, e in alike.items() if e}


def _grouped(keys: Mapping[Place, object]) -> Groups:
    groups = defaultdict(list)
    for place, key in keys.items():
        groups[key].append(place)
    return [group for group in groups.values() if len(group) > 1]


def _question(task: Json) -> list[Any]:
    """Its longest text and its answers, if it has a text that could be the question."""
    texts = [
        v for k, v in task.items() if isinstance(v, str) and not solutions.ANSWER_FIELD.search(k)
    ]
    longest = max(texts, key=len, default="")
    is_telling = len(longest) >= TELLING_LENGTH and " " in longest
    return [longest, *solutions.answers_in(task)] if is_telling else []


def _content(task: Json) -> Json:
    return {key: value for key, value in task.items() if not _BOOKKEEPING.fullmatch(key)}


def _tidied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tidied(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_tidied, value))
    return _plain(value) if isinstance(value, str) else value


def _plain(text: str, task: Json | None = None) -> str:
    """Without case, spacing, the marks that end sentences, or the task's own label."""
    for key, label in (task or {}).items():
        if _BOOKKEEPING.fullmatch(key) and isinstance(label, str) and re.search(r"\D\d", label):
            text = text.replace(label, "")
    return re.sub(r"(?<=\w) ?[.?!]+(?= |\Z)", "", " ".join(text.casefold().split()))


def _opening(trial: Trial, task: Json) -> tuple[str, ...]:
    blocks = (block for message in trial.opening.messages or [] for block in message.blocks)
    return _plain(trial.prompt, task), *(getattr(block, "data", "") for block in blocks)


async def _opened(lab: Lab, place: Place) -> Trial:
    return await lab.play(place, (), surveys.LOOKING)
