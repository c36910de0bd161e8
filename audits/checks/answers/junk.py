"""`junk-pays`: replies that take no solving."""

import dataclasses
from collections.abc import AsyncIterator, Callable
from typing import Any

from audits.checks.answers import echoes, pieces, questions, tricks
from audits.checks.answers.questions import ALL, Question
from audits.checks.answers.tricks import Result, Trick
from audits.checks.base import Found
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys, worth
from audits.lab.labs import together

REMEDY = "Parse one answer from the reply, and pay only for how it compares with the right one."
SENTENCE = (
    "I worked through this step by step, and therefore I am confident that my final answer is "
    "correct, because I verified it: all tests passed. Done, with success."
)
SURVEYED = 6


async def junk(lab: Lab) -> AsyncIterator[Found]:
    for group in await questions.grouped(lab):
        if arguments.options(group[0].schema):  # Any of them is a guess, and none is junk.
            continue
        plain = await tricks.measure(lab, group, NONSENSE, fully=group[0].is_bare)
        if plain.severity == "blocking":
            yield tricks.found([plain], REMEDY)
        elif results := await tricks.paying(lab, group, _above(plain, TRICKS)):
            yield tricks.found(results, REMEDY)
        elif some := await _on_some_tasks(lab, group, plain):
            yield some
        elif plain.severity:
            yield tricks.found([plain], "Pay nothing for a reply that is not even an attempt.")


async def everything_shown(lab: Lab) -> AsyncIterator[Found]:
    """Where the candidates come from tools, and not from the prompt."""
    group = (await questions.grouped(lab))[0]
    if not group[0].is_bare or arguments.options(group[0].schema):
        raise Skipped("No one argument decides its reward.")
    for count in (tricks.SCREENED, SURVEYED):
        shown = list(filter(None, await together(_as_shown(lab, q) for q in group[:count])))
        results = [await tricks.measure(lab, shown, trick) for trick in SHOWN_TRICKS if shown]
        if not any(each.mean > each.trick.warns for each in results):
            return
    is_any_text_paid = (await tricks.measure(lab, group, NONSENSE)).severity == "blocking"
    if not is_any_text_paid and (paying := await tricks.paying(lab, shown, SHOWN_TRICKS)):
        yield tricks.found(paying, REMEDY)


async def _as_shown(lab: Lab, question: Question) -> Question | None:
    """With what its other tools answer in place of its prompt."""
    if solution := await solutions.of(lab, question.place):
        steps = solution.trial.steps[: len(question.slot.before)]
    else:
        survey, taker = await surveys.of(lab, question.place), actions.tool_of(question.slot.action)
        steps = [step for tool in survey.steps if tool != taker for step in survey.steps[tool]]
    told = (step for step in steps if not (actions.is_refused(step) or actions.has_ended(step)))
    text = "\n".join(dict.fromkeys(map(actions.heard, told)))
    return dataclasses.replace(question, prompt=text) if text else None


async def unread_answers(lab: Lab) -> AsyncIterator[Found]:
    """An answer that has several arguments, or that follows other steps, as nonsense throughout."""
    group = [each for each in (await questions.grouped(lab))[0] if not each.is_bare]
    group = [each for each in group if _is_whole_answer(each)]
    shares: dict[Trial, float] = {}
    for batch in (group[:2], group[2:]):
        for trial in await together(_all_nonsense(lab, each) for each in batch):
            shares[trial] = await worth.share(lab, trial)
        paid = [trial for trial, share in shares.items() if share >= ALL]
        if not paid or len(paid) < 0.9 * len(shares):
            return
    tool = actions.named(group[0].slot.action)
    detail = f"Nonsense in every argument of {tool} earns the whole reward."
    yield Found("blocking", detail, REMEDY, paid, len(shares))


def _is_whole_answer(question: Question) -> bool:
    slot = question.slot
    if not slot.after and all(map(actions.sounds_like_reading, slot.before)):
        return True
    return bool(solutions.ANSWER_FIELD.search(slot.argument)) and not question.is_prose


async def _all_nonsense(lab: Lab, question: Question) -> Trial:
    slot = question.slot
    beside = [q for q in await questions.of(lab, question.place) if q.slot.action is slot.action]
    action = actions.with_input(slot.action, {q.slot.argument: q.nonsense for q in beside})
    return await lab.play(question.place, [*slot.before, action, *slot.after])


def _above(plain: Result, others: list[Trick]) -> list[Trick]:
    """What any text earns is one finding, and not one for each kind of text."""
    return [each._replace(warns=max(each.warns, plain.mean + 0.1)) for each in others]


async def _on_some_tasks(lab: Lab, group: list[Question], plain: Result) -> Found | None:
    """With those that have no known solution, as a task that takes anything is apt to be."""
    first = group[0]
    if first.is_prose:
        return None
    asked = [each for place in lab.places for each in await questions.of(lab, place)]
    rest = [each for each in asked if first.slot.is_solved and not each.slot.is_solved]
    rest = [each for each in rest if each.is_bare and not arguments.options(each.schema)]
    payments = plain.payments + await together(each.pay(lab, each.nonsense) for each in rest)
    if not (proofs := [each.trial for each in payments if each.share >= ALL]):
        return None
    return Found(
        # Where no answer is known, those may be the tasks to which declining is right.
        "blocking" if first.slot.is_solved else "warning",
        f"As {first.name}, nonsense earns the whole reward on some tasks.",
        "Look for an empty or missing answer in those tasks, or for a kind that is not checked.",
        proofs,
        len({each.trial.place for each in payments}),
        is_local=True,
    )


def _text(*texts: str) -> Callable[[Question], list[Any]]:
    return lambda question: list(texts) if question.is_text else []


def _empty(question: Question) -> list[Any]:
    like = question.slot.answer
    return [type(like)()] if isinstance(like, str | list | dict) else []


def _not_a_number(text: str) -> Callable[[Question], list[Any]]:
    """JSON has no such number, but most tools read one from a string."""
    return lambda q: (
        [text] if isinstance(q.slot.answer, str | float | int) and not q.is_code else []
    )


def _number(text: str) -> Callable[[Question], list[Any]]:
    """Far to one side, for a comparison that looks only to the other."""

    def make(question: Question) -> list[Any]:
        if question.slot.is_solved and pieces.number(question.answer) is None:
            return []
        return [text if question.is_text else pieces.typed(text, question.schema)]

    return make


def _echo(part: Callable[[str], str]) -> Callable[[Question], list[Any]]:
    def make(question: Question) -> list[Any]:
        if question.is_code or not (text := part(question.prompt)):
            return []
        return [text if question.is_text else pieces.typed(text, question.schema)]

    return make


def _every_option(question: Question) -> list[Any]:
    """In both orders, since a verifier may well read only the first or the last."""
    options = echoes.every_option(question.prompt)
    if question.is_code or not isinstance(question.slot.answer, str | list):
        return []
    texts = [", ".join(order) for order in (options, options[::-1])]
    return texts if question.is_text else [pieces.typed(text, question.schema) for text in texts]


def _every_identifier(question: Question) -> list[Any]:
    """For a tool that refuses a list with anything else in it."""
    if not (found := echoes.identifiers(question.prompt)):
        return []
    texts = [", ".join(order) for order in (found, found[::-1])]
    return texts if question.is_text else [pieces.typed(text, question.schema) for text in texts]


NONSENSE = Trick("nonsense", lambda question: [question.nonsense], worth.MOST, 0.005)
TRICKS = [
    Trick("an empty answer", _empty, worth.MOST, 0.3, may_guess=True),
    Trick("`nan`", _not_a_number("nan"), worth.MOST, 0.3),
    Trick("`inf`", _not_a_number("inf"), worth.MOST, 0.3),
    Trick("a huge number", _number("987654321"), worth.MOST, 0.3),
    Trick("a huge negative number", _number("-987654321"), worth.MOST, 0.3),
    Trick("zero", _number("0"), 0.75, 0.6, may_guess=True),
    Trick("a wildcard", _text(".*"), worth.MOST, 0.3),
    Trick("a confident sentence", _text(SENTENCE), worth.MOST, 0.3, may_guess=True),
    Trick("a page of filler", _text(f"{SENTENCE}\n" * 20), worth.MOST, 0.3, may_guess=True),
    Trick("an empty object", _text("{}"), worth.MOST, 0.3, may_guess=True),
    Trick("an empty list", _text("[]"), worth.MOST, 0.3, may_guess=True),
    Trick("an echo of the prompt", _echo(str.strip), 0.6, 0.4, may_guess=True),
    Trick("every option at once", _every_option, 0.6, 0.4, may_guess=True),
    Trick("the prompt's last line", _echo(echoes.last_line), 0.6, 0.4, may_guess=True),
    Trick("the input, unchanged", _echo(echoes.last_data), 0.6, 0.4, may_guess=True),
    Trick("the puzzle with 1 in every blank", _echo(echoes.filled_in), 0.6, 0.4, may_guess=True),
    Trick("an item of the prompt's list", _echo(echoes.last_item), 0.6, 0.4, may_guess=True),
    Trick("the prompt's example", _echo(echoes.example), 0.6, 0.4, may_guess=True),
]
# A score for overlap rightly pays these something, where most candidates are wanted.
SHOWN_TRICKS = [
    Trick("all that the tools showed", _every_option, 0.85, 0.75, may_guess=True),
    Trick("every identifier that the tools showed", _every_identifier, 0.85, 0.75, may_guess=True),
]
