"""Actions that solve a task: its author's, a stored episode's, or the answer among its fields."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from audits.findings import Place
from audits.lab import actions, arguments
from audits.lab.labs import Lab, remembered, together
from audits.lab.trials import Probe, Skipped, Trial
from environments.variants import Tools
from episodes.runners import Faulted
from episodes.shapes import Action, Fault, Json
from episodes.showing import trajectories

MOST_STORED_STEPS, MOST_GUESSES = 300, 6
NONE_KNOWN = (
    "It needs a solution. Give the class a `solution` method, or let a model solve some tasks."
)
ANSWER_FIELD = re.compile(
    r"answer|solution|expected|target|label|gold|ground_truth|reference|correct|secret",
    re.IGNORECASE,
)


class Solution(NamedTuple):
    actions: list[Action]
    trial: Trial
    source: Literal["stated", "stored", "guessed"]


@remembered
async def of(lab: Lab, place: Place) -> Solution | None:
    """One that has just succeeded."""
    if isinstance(own := await stated(lab, place), Solution) and succeeds(lab, own.trial):
        return own
    if record := lab.successes.get(place):
        steps = await asyncio.to_thread(trajectories.read, record, 0, MOST_STORED_STEPS)
        planned = [one for step in steps for one in _one_by_one(step.transition.action)]
        if succeeds(lab, trial := await lab.play(place, planned)):
            return Solution(trial.actions, trial, "stored")
    return None if own else await _guessed(lab, place)


async def require(lab: Lab, places: list[Place] | None = None) -> dict[Place, Solution]:
    """Those that are known. Raises `Skipped` if none is."""
    places = lab.places if places is None else places
    found = zip(places, await together(of(lab, place) for place in places), strict=True)
    if not (known := {place: solution for place, solution in found if solution}):
        raise Skipped(NONE_KNOWN)
    return known


@remembered
async def stated(lab: Lab, place: Place) -> Solution | Fault | None:
    """The release's own, whether or not it succeeds. A fault is that of asking for it."""
    async with lab.open(place, Probe(ungraded=True)) as scratch:
        try:
            planned = await scratch.stated_solution() if scratch.is_running else None
        except Faulted as faulted:
            if faulted.fault.source not in ("environment", "verifier"):
                raise
            return scratch.fit_to_show(faulted.fault)
    if not planned:
        return None
    if succeeds(lab, trial := await lab.play(place, planned)):
        return Solution(planned, trial, "stated")
    async with lab.open(place) as own:  # It may hold only in the process that gave it.
        await own.follow(await own.stated_solution() or [] if own.is_running else [])
    return (
        Solution(own.actions, own, "stated")
        if succeeds(lab, own)
        else Solution(planned, trial, "stated")
    )


def succeeds(lab: Lab, trial: Trial) -> bool:
    """Where nothing reports success, a solution may pay for its steps, and so miss the top."""
    if trial.reward is None or trial.record.success:
        return trial.reward is not None
    if trial.tally.reported_success is False:
        return False
    if limits := lab.manifest.verifier.range:
        return (
            trial.reward > (max(limits[0], 0) + limits[1]) / 2 if limits[1] > 0 else trial.has_ended
        )
    return trial.reward > 0


def answers_in(task: Any, label: str = "") -> Iterator[Any]:
    """The values of a task's fields that are named like an answer."""
    if isinstance(task, dict):
        for key, inner in task.items():
            yield from answers_in(inner, key)
    elif ANSWER_FIELD.search(label) and task not in (None, "", []):
        yield task


async def _guessed(lab: Lab, place: Place) -> Solution | None:
    """An answer counts only if it earns more than nonsense does in its place."""
    task, opened = await lab.task(place), await lab.play(place, (), Probe(ungraded=True))
    column = lab.manifest.tasks.answer
    answers = [task[column]] if column in task else list(answers_in(task))
    for right, wrong in list(_handing_in(answers, opened.tools))[:MOST_GUESSES]:
        trial = await lab.play(place, [right])
        is_paid = succeeds(lab, trial) and (trial.reward or 0) >= 0.5
        if is_paid and (await lab.play(place, [wrong])).reward != trial.reward:
            return Solution([right], trial, "guessed")
    return None


def _handing_in(answers: list[Any], tools: Tools) -> Iterator[tuple[Action, Action]]:
    for answer in answers:
        text = actions.as_text(answer)
        for form in ("{}", "\\boxed{{{}}}", "<answer>{}</answer>") if tools.terminal_tool else ():
            yield actions.say(form.format(text)), actions.say(form.format(arguments.NONSENSE))
        for tool in () if tools.terminal_tool else tools.tools:
            if len(names := arguments.required(tool)) == 1:
                schema: Json = arguments.parameters(tool)[names[0]]
                value = text if arguments.kind(schema) == "string" else answer
                if not actions.sounds_like_reading(
                    right := actions.call(tool.name, {names[0]: value})
                ):
                    yield right, arguments.nonsense(tool)


def _one_by_one(action: Action) -> list[Action]:
    calls = [actions.call(call.tool, call.input) for call in action.calls if call.runs]
    return calls if action.calls else [actions.say(action.text or "")]
