"""Where a task takes its answer."""

import re
from dataclasses import dataclass
from typing import Any

from audits.findings import Place
from audits.lab import actions, arguments, solutions, surveys
from audits.lab.labs import Lab, remembered
from episodes.shapes import Action, Json

MOST_QUESTIONS = 10
# These may let a wrong answer be tried again, and so never be seen to close an episode.
_TAKES_AN_ANSWER = re.compile(r"submit|answer|final|guess|\Z", re.IGNORECASE)


@dataclass
class Slot:
    """One argument of one action, or the text of a turn."""

    before: list[Action]
    action: Action
    argument: str
    after: list[Action]
    schema: Json
    # Whether the actions are a solution, and so `answer` is right.
    is_solved: bool
    # A tool that does not close the episode may be asking one question after another.
    times: int = 1

    @property
    def answer(self) -> Any:
        return actions.input_of(self.action)[self.argument]

    def filled(self, value: Any) -> list[Action]:
        action = actions.with_input(self.action, {self.argument: value})
        return [*self.before, *[action] * self.times, *self.after]


@remembered
async def of(lab: Lab, place: Place) -> list[Slot]:
    """The arguments of a solution's last action that has any. With none, those that end a task."""
    opened = await lab.play(place, (), surveys.LOOKING)
    schemas = {tool.name: arguments.parameters(tool) for tool in arguments.offered(opened.tools)}

    def slots(planned: list[Action], at: int, is_solved: bool, times: int = 1) -> list[Slot]:
        before, action, after = planned[:at], planned[at], planned[at + 1 :]
        own = schemas.get(actions.tool_of(action), {})
        return [
            Slot(before, action, name, after, own.get(name, {}), is_solved, times)
            for name in actions.input_of(action)
        ]

    if solution := await solutions.of(lab, place):
        given = [at for at, action in enumerate(solution.actions) if actions.input_of(action)]
        return slots(solution.actions, given[-1], True) if given else []
    survey = await surveys.of(lab, lab.places[0])  # One is enough, since they are slow.
    # With no range, there is no telling what several answers' rewards should add up to.
    repeats = MOST_QUESTIONS if lab.manifest.verifier.range else 1
    takers = [
        (arguments.nonsense(tool), 1 if survey.closes(tool.name) else repeats)
        for tool in arguments.offered(opened.tools)
        if survey.closes(tool.name) or _TAKES_AN_ANSWER.match(tool.name)
    ]
    found = [slot for action, times in takers for slot in slots([action], 0, False, times)]
    return found or [
        slot for plan in _entered_then_closed(survey) for slot in slots(plan, 0, False)
    ]


def _entered_then_closed(survey: surveys.Survey) -> list[list[Action]]:
    """Where the closing call takes nothing, an earlier one may take the answer."""
    closings = [arguments.blank(tool) for tool in survey.closers][:1]
    single = (arguments.nonsense(t) for t in survey.tools if len(arguments.required(t)) == 1)
    entries = (each for each in single if not survey.closes(actions.tool_of(each)))
    return [[entry, last] for entry in survey.effects.writes(entries)[:3] for last in closings]
