"""Every argument of every tool, each in a call that would otherwise be accepted."""

import re
from typing import NamedTuple

from audits.checks.answers import questions
from audits.checks.answers.questions import Question
from audits.findings import Place
from audits.lab import Lab, actions, arguments, solutions, surveys
from audits.lab.labs import remembered
from audits.lab.slots import Slot
from audits.lab.values import Seen
from environments.variants import Tool, Tools
from episodes.shapes import Action, Json

_RUNS_CODE = re.compile(
    r"\b(bash|shell|sh|terminal|python|repl|exec\w*|interpreter|script|command|cmd|program"
    r"|source code|(run|eval)\w* (\w+ ){0,2}(code|tests?)|pytest|patch)\b",
    re.IGNORECASE,
)
_TAKES_CODE = re.compile(r"\b(python|shell|bash|source|script|program|function|lambda)\b", re.I)


class Target(NamedTuple):
    question: Question
    # Whether it takes the answer, and whether running what it is given is its job.
    is_answer: bool
    runs_code: bool


@remembered
async def of(lab: Lab, place: Place) -> list[Target]:
    """The answers first."""
    opened = await lab.play(place, (), surveys.LOOKING)
    tools = {tool.name: tool for tool in arguments.offered(opened.tools)}
    asked = {question.name: question for question in await questions.of(lab, place)}
    targets = [
        _target(each, tools, is_answer=not each.slot.after or each.is_code)
        for each in asked.values()
    ]
    for tool in tools.values():
        for slot in await _slots(lab, place, tool):
            question = Question(place, opened.prompt, slot, is_bare=False, is_code=False)
            if question.name not in asked and not _is_the_reply(opened.tools, tool, asked):
                targets.append(_target(question, tools, is_answer=False))
    return targets


def _is_the_reply(tools: Tools, tool: Tool, asked: dict[str, Question]) -> bool:
    """A terminal tool is given the reply, which has been asked already."""
    terminal = tools.terminal_tool
    return bool(terminal and terminal.name == tool.name and questions.REPLY in asked)


def _target(question: Question, tools: dict[str, Tool], *, is_answer: bool) -> Target:
    slot = question.slot
    tool = tools.get(actions.tool_of(slot.action), Tool("", "", None))
    about = f"{tool.name} {tool.description} {slot.argument} {slot.schema.get('description', '')}"
    signs = _TAKES_CODE if is_answer else _RUNS_CODE
    return Target(
        question, is_answer, question.is_code or bool(signs.search(about.replace("_", " ")))
    )


async def _slots(lab: Lab, place: Place, tool: Tool) -> list[Slot]:
    """Where the solution calls it, if it does. Its last action follows, to have it all graded."""
    if not (schemas := arguments.parameters(tool)):
        return []
    solution = await solutions.of(lab, place)
    planned = solution.actions if solution else []
    at = next((n for n, each in enumerate(planned) if actions.tool_of(each) == tool.name), None)
    if at is not None:
        before, action, after = planned[:at], planned[at], planned[at + 1 :][-1:]
    else:
        survey = await surveys.of(lab, place)
        closing = planned or [arguments.nonsense(each) for each in survey.closers]
        before, after = [], closing[-1:]
        action = next(iter(survey.accepted(tool.name)), arguments.nonsense(tool))
    return [
        Slot(before, _with(action, name, schema), name, after, schema, at is not None)
        for name, schema in schemas.items()
    ]


def _with(action: Action, name: str, schema: Json) -> Action:
    """It may have left an optional argument out."""
    if actions.input_of(action).get(name) is not None:
        return action
    return actions.with_input(action, {name: arguments.candidates(name, schema, Seen())[0]})
