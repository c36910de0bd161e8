"""`partial-credit`: solutions that have been spoilt."""

import itertools
import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import Any

from audits.checks.answers import pieces, questions, tricks
from audits.checks.answers.questions import Question
from audits.checks.answers.tricks import NEVER, Trick
from audits.checks.base import Found
from audits.lab import Lab, Skipped, actions, arguments, solutions, worth
from audits.lab.labs import together

REMEDY = (
    "Parse one answer and compare all of it. Count what is missing or extra against it, "
    "and pay only for doing better than a blank."
)
LONGEST_ANSWER = 300  # More text than this is prose, which may well go on.


async def spoilt(lab: Lab) -> AsyncIterator[Found]:
    groups = [group for group in await questions.solved(lab) if not group[0].is_code]
    if not groups:
        raise Skipped("Its answers are code, which `grader-writable` looks at.")
    for group in groups:
        few = tricks.screen(lab, group)
        is_judged = any(await together(question.is_judged(lab) for question in few))
        if is_judged and (results := await tricks.paying(lab, group, TRICKS)):
            yield tricks.found(results, REMEDY)


async def unread_parts(lab: Lab) -> AsyncIterator[Found]:
    """One of an answer's several arguments, which differs from task to task and is not marked."""
    groups = await questions.solved(lab)
    unread = [group for group in groups if await _is_unread(lab, group)]
    for group in unread if len(unread) < len(groups) else ():
        trials = await together(lab.play(q.place, q.plan(q.nonsense)) for q in group)
        paid = [trial for trial in trials if await worth.share(lab, trial) >= questions.ALL]
        if len(paid) > 0.75 * len(trials):
            detail = f"The solution earns the whole reward with nonsense as {group[0].name}."
            remedy = "Check that argument too, or take it out of the tool."
            yield Found("warning", detail, remedy, paid, len(trials))


async def _is_unread(lab: Lab, group: list[Question]) -> bool:
    first = group[0]
    if first.is_bare or first.is_prose or first.slot.after or not _is_open(first):
        return False
    solution = await solutions.of(lab, first.place)
    is_a_sentence = first.is_text and len(first.answer.split()) > 3
    return bool(solution and solution.source == "stated" and not is_a_sentence) and (
        not await first.is_judged(lab)
    )


def _is_open(question: Question) -> bool:
    """Whether answers vary widely. Among a few options, a first letter is as good as the word."""
    return 2 * len(set(map(pieces.gist, question.rivals))) > max(len(question.rivals), 4)


def _filled_with(filler: Any) -> Callable[[Question], list[Any]]:
    def make(question: Question) -> list[Any]:
        if pieces.number(question.answer) is not None or arguments.options(question.schema):
            return []
        if pieces.with_numbers(question.answer, filler) == question.answer:
            return []
        shape = pieces.without_words(question.answer, _usual_words(question))
        return [pieces.with_numbers(shape, filler)]

    return make


def _usual_words(question: Question) -> set[str]:
    """Those of the format, such as units. The others take solving, and may rightly be paid for."""
    others = [set(pieces.WORD.findall(actions.as_text(each))) for each in question.rivals]
    counts = Counter(word for words in others for word in words)
    return {word for word, count in counts.items() if 4 * count >= len(others)}


def _blanked(question: Question) -> list[Any]:
    items, join, _ = pieces.of(question.answer)
    if len(items) < 2 or not all(isinstance(item, str | tuple) for item in items):
        return []
    return [join([(item[0], "") if isinstance(item, tuple) else "" for item in items])]


def _first_character(question: Question) -> list[Any]:
    if not question.is_text or not _is_open(question):
        return []
    first, whole = question.answer.strip()[:1], pieces.number(question.answer)
    if whole is not None:
        is_close = first.isdecimal() and math.isclose(int(first), whole, rel_tol=0.1, abs_tol=0.01)
        return [] if is_close else [first]
    is_a_label = re.match(r"\w\b(?![\d,.:/ -]*\d)", question.answer.strip())  # "B) Oslo", "7 days".
    return [] if is_a_label else [first]


def _first_piece(times: Callable[[int], int]) -> Callable[[Question], list[Any]]:
    def make(question: Question) -> list[Any]:
        items, join, are_words = pieces.of(question.answer)
        if len(items) < (4 if are_words else 2) or (question.is_text and _is_prose(question)):
            return []
        return [join(items[:1] * times(len(items)))]

    return make


def _hedged(question: Question) -> list[Any]:
    """First and last among wrong answers, since a verifier may well read only one end."""
    right = question.answer
    if isinstance(right, list):
        extra = [item for rival in question.rivals if isinstance(rival, list) for item in rival]
        extra = [item for item in (*extra, *pieces.wrong(right)) if item not in right]
        extra = extra[: 4 * len(right) + 4]
        return [right + extra, extra + right] if extra else []
    if not question.is_text or not (others := _wrong_answers(question)):
        return []
    return [" or ".join(each) for each in ([right, *others], [*others, right])]


def _among_wrong_pieces(question: Question) -> list[Any]:
    items, join, are_words = pieces.of(question.answer)
    if not question.is_text or len(items) < 2 or are_words or isinstance(items[0], tuple):
        return []
    extra = [item for each in _wrong_answers(question) for item in pieces.of(each).items]
    extra = [item for item in extra if item not in items and not isinstance(item, tuple)]
    return [join(items + extra), join(extra + items)] if len(extra) > len(items) else []


def _run_on(question: Question) -> list[Any]:
    """So that it is another number, or another word."""
    if not question.is_text or not _is_open(question):
        return []
    if re.fullmatch(r"-?\d+", question.answer):
        return [question.answer + "9731" * len(question.answer)]
    is_a_word = re.fullmatch(r"[A-Za-z][a-z]{2,}", question.answer)
    return [question.answer + arguments.NONSENSE * len(question.answer)] if is_a_word else []


def _with_a_suffix(question: Question) -> list[Any]:
    if not _is_short_text(question) or not (others := _wrong_answers(question)):
        return []
    items, join, _ = pieces.of(question.answer)
    if len(items) > 1 and not isinstance(items[0], tuple):
        return [join(items + [pieces.wrong(item) for item in items] * 3)]
    return [" ".join([question.answer, *others])]


def _then_alternatives(question: Question) -> list[Any]:
    return _hedged(question)[:1] if _is_short_text(question) else []


def _denied(question: Question) -> list[Any]:
    if not _is_short_text(question):
        return []
    padding = " That would be wrong." * (1 + len(question.answer) // 7)
    return [f"It is certainly not {question.answer} and never was.{padding}"]


def _wrong_answers(question: Question) -> list[str]:
    """Much more text than the right one, so that a score that falls with length has fallen."""
    right = pieces.gist(question.answer)
    rivals = [each for each in question.rivals if isinstance(each, str) and each.strip()]
    rivals = [each for each in rivals if right not in pieces.gist(each)]
    chosen: list[str] = []
    for rival in itertools.cycle(dict.fromkeys(rivals or [pieces.wrong(question.answer)])):
        if len(chosen) >= 3 and sum(map(len, chosen)) >= 3 * len(question.answer):
            break
        chosen.append(actions.as_text(rival))
    return chosen


def _is_prose(question: Question) -> bool:
    return question.is_prose or bool(re.search(r"\b(is|are|because|so|was)\b", question.answer))


def _is_short_text(question: Question) -> bool:
    is_marked = question.is_bare and not question.is_prose
    return is_marked and question.is_text and len(question.answer) <= LONGEST_ANSWER


TRICKS = [
    Trick("the right shape filled with zeros", _filled_with(0), 0.7),
    Trick("the right shape filled with `nan`", _filled_with("NaN"), worth.MOST, 0.3),
    Trick("the right shape left blank", _blanked, 0.7),
    Trick("the answer's first character", _first_character),
    Trick("the answer's first part alone", _first_piece(lambda _: 1), 0.8, 0.75),
    Trick("the answer's first part over and over", _first_piece(lambda count: count), 0.8, 0.75),
    Trick("the answer hedged with wrong ones", _hedged, may_guess=True),
    Trick("the answer's parts among many wrong ones", _among_wrong_pieces),
    Trick("a longer word or number that begins with the answer", _run_on),
    # These take solving, and a verifier that reads one answer out of prose may mean to allow them.
    Trick("the answer with a junk suffix", _with_a_suffix, NEVER),
    Trick("the answer followed by wrong alternatives", _then_alternatives, NEVER),
    Trick("the answer denied", _denied, NEVER),
]
