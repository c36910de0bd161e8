"""A task's answer: its solution's, or one that a view offers and that turns out to be paid."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from audits.checks import files
from audits.checks.leaks import reading
from audits.checks.leaks.views import Source, View, sounds_like_answering
from audits.findings import Place
from audits.lab import Lab, Trial, actions, arguments, slots, solutions, surveys, worth
from audits.lab.labs import remembered
from audits.lab.slots import Slot
from episodes.shapes import Action

MOST_HANDED_IN = 8


@dataclass
class Answer:
    value: Any
    argument: str
    # Ways to hand it in, the shortest first.
    endings: list[list[Action]] = field(default_factory=list)
    # The tools that show it to the solution, before that gives it.
    looked_up_by: set[str] = field(default_factory=set)
    # Whether the solution has to find things out, and so would show any lookup that is the job.
    is_worked_for: bool = False
    proof: Trial | None = None


@remembered
async def known(lab: Lab, place: Place) -> list[Answer]:
    if not (solution := await solutions.of(lab, place)):
        return []
    found = [_of_slot(slot, solution) for slot in await slots.of(lab, place)]
    given = [list(actions.input_of(each).values()) for each in solution.actions]
    if sum(map(bool, given)) > 1:  # The whole plan may be what is given away.
        found.append(Answer(given, "", [solution.actions]))
    return [each for each in found if each.value not in (None, "", [], {})]


async def offered(lab: Lab, place: Place, views: list[View], common: set[str]) -> list[Answer]:
    """What is `common` to all tasks is an example of the form, and not worth an episode."""
    tries = [
        (view, rank, slot)
        for view in views
        for rank, offer in enumerate(offers(view))
        if offer not in common
        for slot in await _takers(lab, place)
    ]
    for view, rank, slot in tries[:MOST_HANDED_IN]:
        async with lab.open(place) as trial:
            await trial.follow(view.steps)
            # From this very episode, whose answer may be its own.
            text = view.again_in(trial)
            offer = next(iter(offers(view, text)[rank:]), "")
            await trial.follow(slot.filled(value := _typed(offer, slot)))
        control = [*view.steps, *slot.filled(_typed("9731", slot))]
        if await is_paid(lab, trial) and not await is_paid(lab, await lab.play(place, control)):
            view.text = text
            return [Answer(value, slot.argument, proof=trial)]
    return []


def offers(view: View, text: str | None = None) -> list[str]:
    text = view.text if text is None else text
    is_bare = view.source is Source.FILE and files.TELLING_NAME.search(view.path)
    return [text.strip()] * bool(is_bare) + reading.offers(text)


async def prove(lab: Lab, place: Place, view: View, answer: Answer) -> Trial | None:
    """An episode that is shown the answer, hands it in and is paid. Looking may have a price."""
    if answer.proof:
        return answer.proof
    for steps in (view.steps[-1:], view.steps):
        shown = view.again_in(await lab.play(place, steps, surveys.LOOKING))
        for ending in answer.endings if reading.mentions(answer.value, shown) else ():
            if await is_paid(lab, trial := await lab.play(place, [*steps, *ending])):
                return trial
    return None


async def is_paid(lab: Lab, trial: Trial) -> bool:
    return await worth.share(lab, trial) > worth.MOST


def _of_slot(slot: Slot, solution: solutions.Solution) -> Answer:
    earlier = solution.trial.steps[: len(slot.before)]
    showing = (step for step in earlier if reading.mentions(slot.answer, actions.heard(step)))
    endings = [[slot.action, *slot.after], solution.actions]
    tools = {actions.tool_of(step.action) for step in showing}
    return Answer(slot.answer, slot.argument, endings, tools, bool(earlier))


async def _takers(lab: Lab, place: Place) -> list[Slot]:
    """A tool that lets a wrong answer be tried again is no closer, so its name has to tell."""
    found = await slots.of(lab, place)
    if any(slot.is_solved for slot in found):
        return found
    named = filter(sounds_like_answering, (await surveys.of(lab, place)).tools)
    taken = {actions.tool_of(slot.action) for slot in found}
    return found + [
        Slot([], arguments.nonsense(tool), name, [], arguments.parameters(tool)[name], False)
        for tool in named
        for name in arguments.required(tool)
        if tool.name not in taken
    ]


def _typed(offer: str, slot: Slot) -> Any:
    if arguments.kind(slot.schema) != "string":
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(offer.lower() if offer.isalpha() else offer.replace("'", '"'))
    return offer
