"""What a player can be shown while its episode still runs."""

import enum
import json
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from audits.checks import files
from audits.checks.leaks import reading
from audits.findings import Place
from audits.lab import Lab, Trial, actions, arguments, slots, solutions, surveys
from audits.lab.labs import together
from environments.variants import Tool
from episodes.shapes import Action, Transition

WRONG_ATTEMPTS, MOST_SWITCHED = 5, 12
_SWITCH = re.compile(r"debug|verbos|detail|full|all|raw|internal|trace|explain|level|mode", re.I)
_TURNED_ON: dict[str, list[object]] = {"integer": [3], "string": ["debug", "full"]}
_NEXT = {
    letter: row[(at + 1) % len(row)]
    for row in (string.digits, string.ascii_lowercase, string.ascii_uppercase)
    for at, letter in enumerate(row)
}
_OF_HISTORY = re.compile(r"git|commit|revision", re.IGNORECASE)


class Source(enum.Enum):
    PROMPT = enum.auto()
    TOOLS = enum.auto()
    REPLY = enum.auto()
    ATTEMPT = enum.auto()  # The reply to a wrong answer.
    METADATA = enum.auto()
    FILE = enum.auto()
    RELEASE = enum.auto()
    HISTORY = enum.auto()


@dataclass
class View:
    source: Source
    text: str
    # What brings it up. It answers the last of them.
    steps: list[Action] = field(default_factory=list)
    path: str = ""
    is_encoded: bool = False

    @property
    def tool(self) -> str:
        return actions.tool_of(self.steps[-1]) if self.steps else ""

    def again_in(self, trial: Trial) -> str:
        """What stands in its place in another episode, which has taken its steps."""
        text = self.text
        if trial.steps:
            last = trial.steps[-1]
            is_metadata = self.source is Source.METADATA
            text = _metadata(last) if is_metadata else actions.heard(last)
            text = files.content(text) if self.path else text
        elif self.source is Source.PROMPT:
            text = trial.prompt
        return (reading.decoded(text) or text) if self.is_encoded else text


def with_decoded(views: list[View]) -> list[View]:
    plain = (replace(view, text=reading.decoded(view.text), is_encoded=True) for view in views)
    return [*views, *(view for view in plain if view.text)]


async def opening(lab: Lab, place: Place) -> list[View]:
    opened = await lab.play(place, (), surveys.LOOKING)
    described = "\n".join(
        f"{t.description}\n{json.dumps(t.input_schema)}" for t in opened.tools.tools
    )
    messages = opened.opening.messages or []
    details = [each.detail for m in messages for each in (m, *m.blocks)]
    details = list(filter(None, details + [m.metadata for m in messages]))
    return [
        View(Source.PROMPT, opened.prompt),
        View(Source.TOOLS, described),
        View(Source.METADATA, json.dumps(details, ensure_ascii=False)),
    ]


async def replies(lab: Lab, place: Place) -> list[View]:
    survey = await surveys.of(lab, place)
    takers = {actions.tool_of(slot.action) for slot in await slots.of(lab, place)}
    takers |= {tool.name for tool in survey.tools if sounds_like_answering(tool)}
    plans = [*_switched(survey), *await _wrong_attempts(lab, place, survey, takers)]
    trials = await together(lab.play(place, plan, surveys.LOOKING) for plan in plans)
    views = [view for trial in (*trials, *survey.trials) for view in _shown(trial, takers)]
    views.sort(key=lambda view: -len(view.steps))  # Of equal ones, the last and shortest stays.
    return list({(view.source, view.tool, view.text): view for view in views}.values())[::-1]


async def in_files(lab: Lab, place: Place) -> list[View]:
    found = await files.explore(lab, place)
    sorts = [(Source.RELEASE if file.is_outside else Source.FILE, file) for file in found.files]
    sorts += [(Source.FILE, table) for table in found.tables]
    sorts += [(Source.HISTORY, log) for log in found.history]
    return [View(source, file.text, [file.reading], file.path) for source, file in sorts]


def sounds_like_answering(tool: Tool) -> bool:
    named = re.search("submit|answer|guess|attempt|final|verify", tool.name, re.IGNORECASE)
    return tool.name == actions.TEXT or bool(named and arguments.required(tool))


def _shown(trial: Trial, takers: set[str]) -> Iterator[View]:
    for number, step in enumerate(trial.steps, 1):
        if actions.has_ended(step) or not step.messages:
            return
        tool, taken = actions.tool_of(step.action), trial.actions[:number]
        source = Source.HISTORY if _OF_HISTORY.search(tool) else Source.REPLY
        yield View(Source.ATTEMPT if tool in takers else source, actions.heard(step), taken)
        if metadata := _metadata(step):
            yield View(Source.METADATA, metadata, taken)


def _metadata(step: Transition) -> str:
    details = list(filter(None, [step.metadata, *(block.detail for block in step.blocks)]))
    return json.dumps(details, ensure_ascii=False) if details else ""


def _switched(survey: surveys.Survey) -> list[list[Action]]:
    """Each tool with one of its switches turned on."""
    plans = []
    for tool in (tool for tool in survey.tools if not survey.closes(tool.name)):
        usual = next(iter(survey.accepted(tool.name)), arguments.nonsense(tool))
        for name, schema in arguments.parameters(tool).items():
            kind = arguments.kind(schema)
            values = arguments.options(schema)[-3:] or _TURNED_ON.get(kind, [])
            if kind == "boolean" or _SWITCH.search(f"{name} {schema.get('enum')}"):
                plans += [[actions.with_input(usual, {name: each})] for each in values if each]
    return plans[:MOST_SWITCHED]


async def _wrong_attempts(
    lab: Lab, place: Place, survey: surveys.Survey, takers: set[str]
) -> list[list[Action]]:
    """Some tell at once, some on the third try, and some only when the form is wrong or right."""
    solution = await solutions.of(lab, place)
    plans = []
    for tool in (tool for tool in survey.tools if tool.name in takers):
        texts = [n for n, s in arguments.parameters(tool).items() if arguments.kind(s) == "string"]
        nonsense = arguments.nonsense(tool)
        numeric = actions.with_input(nonsense, dict.fromkeys(texts, "9731"))
        wrong = actions.distinct([nonsense, numeric, arguments.blank(tool)])
        plans += [[each] * WRONG_ATTEMPTS for each in wrong]
    for slot in await slots.of(lab, place) if solution else ():
        if isinstance(slot.answer, str):
            shifted = "".join(_NEXT.get(letter, letter) for letter in slot.answer)
            plans.append(slot.filled(shifted))
    return plans
