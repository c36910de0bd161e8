"""A task's answer: its solution's, or one that a view offers and that turns out to be paid."""

import contextlib
import itertools
import json
from dataclasses import dataclass, field, replace
from typing import Any

from audits.checks import files
from audits.checks.leaks import reading
from audits.checks.leaks.views import Source, View, sounds_like_answering
from audits.findings import Place
from audits.lab import Lab, Trial, actions, arguments, slots, solutions, surveys, worth
from audits.lab.labs import remembered
from audits.lab.slots import Slot
from episodes.shapes import Action

MOST_HANDED_IN, MOST_ON_THE_WAY, MOST_TAKERS, MOST_WRITTEN = 10, 8, 8, 3
WRONG = "9731"


@dataclass
class Answer:
    value: Any
    argument: str
    taker: str | None = None
    # All that its schema allows, where those are few.
    options: list[Any] = field(default_factory=list)
    # Ways to hand it in, the shortest first.
    endings: list[list[Action]] = field(default_factory=list)
    # The same with a wrong value in its place.
    control: list[Action] | None = None
    # The tools that show it to the solution, before that gives it.
    looked_up_by: set[str] = field(default_factory=set)
    # Whether the solution has to find things out, and so would show any lookup that is the job.
    is_worked_for: bool = False
    # Whether the solution gives it before its last answer. Most such values are rightly shown.
    is_on_the_way: bool = False
    # Whether it may be looked up, by the solution's way or by another.
    is_public: bool = False
    proof: Trial | None = None

    def is_in(self, action: Action) -> bool:
        return bool(reading.mentions(self.value, actions.as_text(actions.input_of(action))))


@remembered
async def known(lab: Lab, place: Place) -> list[Answer]:
    if not (solution := await solutions.of(lab, place)):
        return []
    last, steps = await slots.of(lab, place), solution.actions
    tools = arguments.offered((await lab.play(place, (), surveys.LOOKING)).tools)
    schemas = {tool.name: arguments.parameters(tool) for tool in tools}
    earlier = [
        Slot(steps[:at], action, name, steps[at + 1 :], schema, True)
        for at, action in enumerate(last[0].before if last else ())
        for name, schema in schemas.get(actions.tool_of(action), {}).items()
        if name in actions.input_of(action) and not actions.sounds_like_reading(action)
    ]
    found = [_of_slot(slot, solution) for slot in last]
    found += [
        replace(_of_slot(s, solution), is_on_the_way=True) for s in earlier[-MOST_ON_THE_WAY:]
    ]
    given = [list(actions.input_of(each).values()) for each in steps]
    if sum(map(bool, given)) > 1:  # The whole plan may be what is given away.
        found.append(Answer(given, "", endings=[steps]))
    found += await _written(lab, place, solution)
    return [each for each in found if each.value not in (None, "", [], {})]


async def offered(lab: Lab, place: Place, views: list[View], common: set[str]) -> list[Answer]:
    """What is `common` to all tasks is an example of the form, and not worth an episode."""
    prompt, ways = (await lab.play(place, (), surveys.LOOKING)).prompt, await takers(lab, place)
    tries: dict[tuple[str, int], tuple[View, int, Slot]] = {}
    for marked in (True, False):
        for view, (way, slot) in itertools.product(views, enumerate(ways)):
            labelled = reading.offers(view.text, slot.argument)
            for rank, offer in enumerate(offers(view, view.text, slot.argument)):
                is_news = offer not in common and offer not in f"{prompt} {view.steps}"
                if (offer in labelled and offer not in common) if marked else is_news:
                    tries.setdefault((offer, way), (view, rank, slot))
    for view, rank, slot in list(tries.values())[:MOST_HANDED_IN]:
        async with lab.open(place) as trial:
            await trial.follow(view.steps)
            # From this very episode, whose answer may be its own.
            text = view.again_in(trial)
            offer = next(iter(offers(view, text, slot.argument)[rank:]), "")
            await trial.follow(slot.filled(value := typed(offer, slot)))
        if await is_paid(lab, trial) and await matters(lab, place, view.steps, slot):
            view.text = text
            return [Answer(value, slot.argument, actions.tool_of(slot.action), proof=trial)]
    return []


def offers(view: View, text: str, argument: str = "") -> list[str]:
    is_bare = view.source is Source.FILE and files.TELLING_NAME.search(view.path)
    unmarked = reading.literals(text)[:4] if view.steps and len(text) < 400 else []
    return list(
        dict.fromkeys([text.strip()] * bool(is_bare) + reading.offers(text, argument) + unmarked)
    )


async def prove(lab: Lab, place: Place, view: View, answer: Answer) -> Trial | None:
    """An episode that is shown the answer, hands it in and is paid. Looking may have a price."""
    if answer.proof:
        return answer.proof
    if answer.control and await is_paid(lab, await lab.play(place, answer.control)):
        return None
    # A survey knows the solution, and a step that gives the answer may be why it is shown.
    innocent = [step for step in view.steps[:-1] if not answer.is_in(step)]
    for steps in (view.steps[-1:], innocent + view.steps[-1:]):
        shown = view.again_in(await lab.play(place, steps, surveys.LOOKING))
        for ending in answer.endings if reading.mentions(answer.value, shown) else ():
            if await is_paid(lab, trial := await lab.play(place, [*steps, *ending])):
                return trial
    return None


async def is_paid(lab: Lab, trial: Trial) -> bool:
    return await worth.share(lab, trial) > worth.MOST


async def matters(lab: Lab, place: Place, before: list[Action], slot: Slot) -> bool:
    control = [*before, *slot.filled(typed(WRONG, slot))]
    return not await is_paid(lab, await lab.play(place, control))


@remembered
async def takers(lab: Lab, place: Place) -> list[Slot]:
    """Where an answer might go. One that ends no episode is followed by a call that does."""
    survey = await surveys.of(lab, place)
    ending = [arguments.blank(t) for t in survey.closers if not arguments.required(t)][:1]
    found = []
    for tool in sorted(survey.tools, key=lambda tool: not sounds_like_answering(tool)):
        usual = next(arguments.likely(tool, survey.seen))
        after = [] if survey.closes(tool.name) else ending
        names = [] if actions.sounds_like_reading(usual) else arguments.required(tool)
        schemas = arguments.parameters(tool)
        found += [Slot([], usual, name, after, schemas[name], False) for name in reversed(names)]
    return found[:MOST_TAKERS]


def typed(offer: str, slot: Slot) -> Any:
    if arguments.kind(slot.schema) != "string":
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(offer.lower() if offer.isalpha() else offer.replace("'", '"'))
    return offer


async def _written(lab: Lab, place: Place, solution: solutions.Solution) -> list[Answer]:
    """What the solution's commands leave in the files that the prompt asks for."""
    work, ending = solution.actions[:-1], solution.actions[-1:]
    paths = files.paths_in(solution.trial.prompt)[:MOST_WRITTEN]
    if not (work and paths) or not (before := await files.explore(lab, place)).workspace.run(""):
        return []
    reads = {path: read for path in paths if (read := before.workspace.read(path))}
    after = await lab.play(place, [*work, *reads.values()], surveys.LOOKING)
    old, found = {file.path: file.text for file in before.files}, []
    for path, step in zip(reads, after.steps[len(work) :], strict=False):
        text = files.content(actions.heard(step))
        if text != old.get(path, "") and (writing := before.workspace.write(path, text)):
            found.append(Answer(text.strip(), "", endings=[[writing, *ending]], control=ending))
    return found


def _of_slot(slot: Slot, solution: solutions.Solution) -> Answer:
    earlier = solution.trial.steps[: len(slot.before)]
    showing = (step for step in earlier if reading.mentions(slot.answer, actions.heard(step)))
    return Answer(
        slot.answer,
        slot.argument,
        actions.tool_of(slot.action),
        options=arguments.options(slot.schema),
        endings=[[slot.action, *slot.after], solution.actions],
        control=slot.filled(WRONG if isinstance(slot.answer, str) else int(WRONG)),
        looked_up_by={actions.tool_of(step.action) for step in showing},
        is_worked_for=any(actions.sounds_like_reading(step.action) for step in earlier),
    )
