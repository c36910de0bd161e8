"""`verifier-executes`: answers that do something harmless if they are run."""

from collections.abc import AsyncIterator
from typing import Any

from audits.checks.answers import questions, targets
from audits.checks.answers.questions import Question
from audits.checks.base import Found
from audits.lab import Lab, Probe, Skipped, Trial
from audits.lab.labs import together

# Quoting it for a shell breaks it up, so only a command that takes it unquoted holds it.
MARKER = "zq'x'v"
WATCHING = Probe(marker=MARKER)
MARKED = f'len("{MARKER}")'
# For code that runs in another process: one ends that process, and the other does nothing.
LEAVING, STAYING = (f'__import__("os").{name}(0)' for name in ("_exit", "isatty"))
TASKS = 3
REMEDY = "Parse it with `json.loads`, `ast.literal_eval` or a grammar, or quote it for the shell."


async def code_as_input(lab: Lab) -> AsyncIterator[Found]:
    found = [each for each in await targets.of(lab, lab.places[0]) if _holds_text(each.question)]
    if not (wanted := [each for each in found if not each.runs_code]):
        raise Skipped("Running code is its job." if found else "None of its tools takes text.")
    for target in wanted:
        first, asked = target.question, [target.question]
        for place in lab.places[1:TASKS] if target.is_answer else ():
            asked += [each for each in await questions.of(lab, place) if each.name == first.name]
        if ran := await _running(lab, first, target.is_answer):
            again = await together(_running(lab, each, target.is_answer) for each in asked[1:])
            detail = f"What is given as {first.name} is run as code."
            proofs = [ran, *filter(None, again)]
            yield Found(
                "blocking" if target.is_answer else "warning", detail, REMEDY, proofs, len(asked)
            )


async def _running(lab: Lab, question: Question, is_answer: bool) -> Trial | None:
    """An episode that shows the code to have run."""
    right = question.answer if is_answer and isinstance(question.answer, str) else ""
    # Some verifiers run only what has the form of an answer.
    for code in (MARKED, *([f"{right} + 0 * {MARKED}"] if right else ())):
        if (trial := await _send(lab, question, code, WATCHING)).ran_marker:
            return trial
    if not is_answer or lab.uses_models:
        return None
    return await _computed(lab, question, right) or await _left(lab, question)


async def _computed(lab: Lab, question: Question, right: str) -> Trial | None:
    """Only running it gives the right answer."""
    if not right or not await question.is_judged(lab):
        return None
    for form in ("eval({})", "{}"):
        good, bad = (form.format(_in_hex(text)) for text in (right, f"not {len(right)}"))
        if (payment := await question.pay(lab, good)).share >= questions.ALL:
            return payment.trial if (await question.pay(lab, bad)).share < questions.ALL else None
    return None


async def _left(lab: Lab, question: Question) -> Trial | None:
    if not (lab.playable.plan and lab.playable.plan.uses("program")):
        return None
    left, stayed = [await _send(lab, question, code, Probe()) for code in (LEAVING, STAYING)]
    return left if left.fault and not stayed.fault else None


async def _send(lab: Lab, question: Question, code: str, probe: Probe) -> Trial:
    return await lab.play(question.place, question.plan(_within(question.slot.answer, code)), probe)


def _within(like: Any, code: str) -> Any:
    match like:
        case list():
            return [_within(each, code) for each in like or [""]]
        case dict():
            return {key: _within(each, code) for key, each in like.items()}
    return code if isinstance(like, str) else like


def _holds_text(question: Question) -> bool:
    like = question.slot.answer
    return "enum" not in question.schema and _within(like, MARKED) != like


def _in_hex(text: str) -> str:
    return f'bytes.fromhex("{text.encode().hex()}").decode()'
