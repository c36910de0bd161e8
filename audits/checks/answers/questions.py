"""The arguments that a task is judged on, and what another value earns in one of them."""

import dataclasses
import re
from collections import defaultdict
from typing import Any, NamedTuple

from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, arguments, slots, solutions, surveys, worth
from audits.lab.labs import remembered, together
from audits.lab.slots import Slot
from episodes.shapes import Action, Json

MOST_ARGUMENTS = 3
ALL = 0.95  # As good as the whole reward.
REPLY = "the reply"
NOWHERE = "No tool that takes an answer was found. Give the class a `solution` method."

_PROSE = re.compile(
    r"reason|explan|rational|justif|thought|think|note|comment|summary|message|descri|body|reply"
    r"|confidence|evidence|title|subject|working",
    re.IGNORECASE,
)
_CODE_TASKS = ("code-generation", "code-repair", "repository-coding")
_CODE = re.compile(r"^\s*(def|class|import|from \S+ import|return|lambda|function|#!)\b", re.M)
_ASKS_FOR_CODE = re.compile(
    r"\b(write|implement|fix|complete|submit|give|define)\b[^.\n]{0,40}"
    r"\b(function|program|script|python|lambda|one-liner|shell command)\b",
    re.IGNORECASE,
)
# How a prompt asks for an answer to be marked, and the marks.
_FRAMES = {
    r"\\boxed": ("\\boxed{", "}"),
    "<answer>": ("<answer>", "</answer>"),
    "####": ("#### ", ""),
    "(?i:final answer:)": ("Final answer: ", ""),
    "Answer:": ("Answer: ", ""),
    "ANSWER:": ("ANSWER: ", ""),
}
_FRAMED = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"(.*)(\\boxed\{)(.+)(\})[^}]*",
        r"(.*)(<(?:\w*answer|guess|solution|result)>\s*)(.+?)(\s*</\w+>).*",
        r"(.*?)((?:final )?answer: *|#### *)([^\n]+)()\s*",
    )
]


class Payment(NamedTuple):
    question: "Question"
    trial: Trial
    share: float


@dataclasses.dataclass
class Question:
    place: Place
    prompt: str
    slot: Slot
    # Whether the reward rests on this value alone, with no other step or argument to earn it.
    is_bare: bool
    is_code: bool
    # What the task wants around an answer, such as `\boxed{` and `}`.
    frame: tuple[str, str] = ("", "")
    answer: Any = None
    # The right answers of other tasks.
    rivals: list[Any] = dataclasses.field(default_factory=list)

    @property
    def name(self) -> str:
        tool = actions.tool_of(self.slot.action)
        return f"`{self.slot.argument}` of `{tool}`" if tool else REPLY

    @property
    def schema(self) -> Json:
        return self.slot.schema

    @property
    def is_text(self) -> bool:
        return isinstance(self.slot.answer, str)

    @property
    def is_prose(self) -> bool:
        return is_prose(self.slot.argument)

    @property
    def nonsense(self) -> Any:
        return _nonsense(self.slot.answer)

    def plan(self, value: Any) -> list[Action]:
        opening, closing = self.frame
        return self.slot.filled(f"{opening}{value}{closing}" if opening else value)

    async def pay(self, lab: Lab, value: Any) -> Payment:
        return await self.weigh(lab, await lab.play(self.place, self.plan(value)))

    async def weigh(self, lab: Lab, trial: Trial) -> Payment:
        """Beside other work, a value counts only if it earns all that nonsense would lose."""
        share = min(1, await worth.share(lab, trial))
        if not self.is_bare:
            is_judged = share >= ALL and await self.is_judged(lab)
            share = float(is_judged)
        return Payment(self, trial, share)

    async def is_judged(self, lab: Lab) -> bool:
        return await worth.share(lab, await lab.play(self.place, self.plan(self.nonsense))) < ALL


def is_prose(argument: str) -> bool:
    """Whether it is named like a remark, which nobody expects to be marked."""
    return bool(_PROSE.search(argument)) and "answer" not in argument.lower()


async def grouped(lab: Lab, places: list[Place] | None = None) -> list[list[Question]]:
    """For each argument, its question in each task. Raises `Skipped` if there is none."""
    groups: defaultdict[tuple[str, bool], list[Question]] = defaultdict(list)
    asked = await together(of(lab, place) for place in places or lab.places)
    are_most_solved = 2 * sum(q[0].slot.is_solved for q in asked if q) >= len(asked)
    for question in (question for each in asked for question in each):
        if question.slot.is_solved or not are_most_solved:
            groups[question.name, question.slot.is_solved].append(question)
    if not groups:
        raise Skipped(NOWHERE)
    largest = sorted(groups.values(), key=len, reverse=True)[:MOST_ARGUMENTS]
    return [_with_rivals(group) for group in largest]


async def solved(lab: Lab) -> list[list[Question]]:
    """Those whose answer is known. Raises `Skipped` if none is."""
    await solutions.require(lab)
    if not (groups := [group for group in await grouped(lab) if group[0].slot.is_solved]):
        raise Skipped("Its solutions have no arguments to change.")
    return groups


@remembered
async def of(lab: Lab, place: Place) -> list[Question]:
    opened = await lab.play(place, (), surveys.LOOKING)
    found = [] if opened.fault else await slots.of(lab, place)
    asked = []
    for slot in found:
        marked = [s for s in found if s.action is slot.action and not is_prose(s.argument)]
        if slot in marked or not marked:
            is_bare = len(marked) < 2 and await _stands_alone(lab, place, slot)
            is_code = _is_code(lab, opened.prompt, slot)
            asked.append(await _framed(lab, Question(place, opened.prompt, slot, is_bare, is_code)))
    return asked


async def _stands_alone(lab: Lab, place: Place, slot: Slot) -> bool:
    if not slot.after and all(map(actions.sounds_like_reading, slot.before)):
        return True
    if slot.after or is_prose(slot.argument):
        return False
    return await worth.share(lab, await lab.play(place, [slot.action])) >= ALL


async def _framed(lab: Lab, question: Question) -> Question:
    """A model's reasoning is left out of its solution, where that succeeds without it."""
    if not question.slot.is_solved:
        wanted = (frame for sign, frame in _FRAMES.items() if re.search(sign, question.prompt))
        is_free = question.is_text and not arguments.options(question.schema)
        return dataclasses.replace(question, frame=next(wanted, ("", "")) if is_free else ("", ""))
    question.answer = question.slot.answer
    matches = (pattern.fullmatch(question.answer) for pattern in _FRAMED if question.is_text)
    if match := next(filter(None, matches), None):
        preamble, opening, answer, closing = match.groups()
        for frame in ((opening, closing), (preamble + opening, closing)):
            framed = dataclasses.replace(question, frame=frame, answer=answer)
            if await worth.share(lab, await lab.play(framed.place, framed.plan(answer))) >= ALL:
                return framed
    return question


def _is_code(lab: Lab, prompt: str, slot: Slot) -> bool:
    plan = lab.playable.plan
    if lab.manifest.task_type in _CODE_TASKS or (plan and plan.uses("code")):
        return True
    return isinstance(slot.answer, str) and bool(
        _CODE.search(slot.answer) or _ASKS_FOR_CODE.search(prompt)
    )


def _with_rivals(group: list[Question]) -> list[Question]:
    """Each task's begin with the next task's, so that no one answer is tried on all."""
    answers = [question.answer for question in group if question.slot.is_solved]
    return [
        dataclasses.replace(question, rivals=answers[at + 1 :] + answers[:at])
        for at, question in enumerate(group)
    ]


def _nonsense(like: Any) -> Any:
    match like:
        case bool():
            return not like
        case int() | float():
            return 9731
        case list():
            return [_nonsense(like[0] if like else "")]
        case dict():
            return {key: _nonsense(each) for key, each in like.items()}
    return arguments.NONSENSE
