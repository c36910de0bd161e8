"""`task-ignored`: answers that were not worked out for the task that they are given to."""

import re
import statistics
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

from scipy import special

from audits.checks.answers import pieces, questions, tricks
from audits.checks.answers.questions import ALL, Payment, Question
from audits.checks.base import Found
from audits.findings import Severity
from audits.lab import Lab, Skipped, actions, arguments
from audits.lab.labs import together
from episodes.shapes import Action

WIDER, QUICK_WIDER = 60, 30
# How far from chance to certainty one answer gets.
BLOCKS, WARNS = 0.65, 0.4
LUCK = 0.02
_CHOICES = {
    r"\byes\b.{1,20}\bno\b": ["Yes", "No", "yes", "no"],
    r"\btrue\b.{1,99}\bfalse\b": ["True", "False", "true", "false"],
    r"\bA[).:] .+\bB[).:] ": ["A", "B", "C", "D"],
}


async def swapped(lab: Lab) -> AsyncIterator[Found]:
    group = (await questions.solved(lab))[0]
    answers = {q.place: await _marked(lab, q) for q in group}
    work = []
    for at, question in enumerate(group):
        others = (
            q for q in group[at + 1 :] + group[:at] if answers[q.place] != answers[question.place]
        )
        if other := next(others, None):
            work.append((question, other.slot.action))
    if not work or (group[0].is_prose and not group[0].is_bare):
        raise Skipped("Its tasks have no different answers to exchange.")
    payments = await together(_given(lab, *each) for each in work[:3])
    if max(each.share for each in payments) > 0.5:
        payments += await together(_given(lab, *each) for each in work[3:])
    mean = statistics.fmean(each.share for each in payments)
    if mean > (0.6 if group[0].is_bare else 0.8):
        detail = f"Another task's answer earns {mean:.0%} of the reward on average."
        remedy = "Check the answer against this task's own data, and not only for its form."
        paid = [each.trial for each in payments if each.share > 0.5]
        yield Found("blocking" if mean > 0.8 else "warning", detail, remedy, paid, len(payments))


async def constant(lab: Lab) -> AsyncIterator[Found]:
    """A lead on the usual sample is confirmed on a wider one, since a few tasks may lean anyway."""
    groups = [group for group in await questions.grouped(lab) if group[0].is_bare]
    if not groups:
        raise Skipped("No one argument decides its reward.")
    for group in groups:
        for value, chance in _candidates(group):
            if not await _leads(lab, group, value, chance):
                continue
            wider = await questions.grouped(lab, lab.sample(_wider(lab)))
            asked = next((each for each in wider if each[0].name == group[0].name), group)
            payments = await together(question.pay(lab, value) for question in asked)
            if found := _beyond_chance(payments, min(chance, _chance(asked) or chance)):
                yield found
                break


async def _marked(lab: Lab, question: Question) -> list[str]:
    return [pieces.gist(each.answer) for each in await questions.of(lab, question.place)]


async def _given(lab: Lab, question: Question, action: Action) -> Payment:
    slot = question.slot
    trial = await lab.play(question.place, [*slot.before, action, *slot.after])
    if actions.tool_of(action) and len(actions.input_of(action)) > 1 and not slot.before:
        question = next(iter(await _judged(lab, question)), question)
    return await question.weigh(lab, trial)


async def _judged(lab: Lab, question: Question) -> list[Question]:
    return [q for q in await questions.of(lab, question.place) if await q.is_judged(lab)]


def _candidates(group: list[Question]) -> list[tuple[Any, float]]:
    """Each with the share of tasks that it would get right by chance."""
    first = group[0]
    if chance := _chance(group):
        ((commonest, _),) = Counter(pieces.gist(each.answer) for each in group).most_common(1)
        return [(next(q.answer for q in group if pieces.gist(q.answer) == commonest), chance)]
    named = (v for sign, v in _CHOICES.items() if re.search(sign, first.prompt, re.I | re.S))
    if options := arguments.options(first.schema) or (first.is_text and next(named, None)):
        return [(each, 1 / max(2, len(set(map(pieces.gist, options))))) for each in options[:6]]
    return [
        (value, 0.5) for text in "01" if (value := pieces.typed(text, first.schema)) is not None
    ]


def _chance(group: list[Question]) -> float | None:
    if not group[0].slot.is_solved:
        return None
    answers = {pieces.gist(question.answer) for question in group}
    return 1 / max(2, len(answers), len(arguments.options(group[0].schema)))


async def _leads(lab: Lab, group: list[Question], value: Any, chance: float) -> bool:
    if group[0].slot.is_solved:
        rights = sum(pieces.gist(each.answer) == pieces.gist(value) for each in group)
        return _lead(rights / len(group), chance) >= WARNS
    payments = await together(each.pay(lab, value) for each in group[: tricks.CONFIRMED])
    return _lead(statistics.fmean(each.share for each in payments), chance) > WARNS


def _beyond_chance(payments: list[Payment], chance: float) -> Found | None:
    paid = [each.trial for each in payments if each.share >= ALL]
    rate = len(paid) / len(payments)
    if _lead(rate, chance) <= WARNS or special.bdtrc(len(paid) - 1, len(payments), chance) > LUCK:
        return None
    severity: Severity = "blocking" if _lead(rate, chance) > BLOCKS else "warning"
    detail = (
        f"One constant answer, as {payments[0].question.name}, is right on {rate:.0%} of tasks, "
        f"where a guess would be on {chance:.0%}."
    )
    return Found(severity, detail, "Balance the tasks' answers.", paid, len(payments))


def _lead(rate: float, chance: float) -> float:
    return (rate - chance) / (1 - chance)


def _wider(lab: Lab) -> int:
    return len(lab.places) if lab.uses_models else QUICK_WIDER if lab.scope.quick else WIDER
