"""`solution-fails`: the release's own solutions, as they stand and respelt."""

import json
import re
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from audits.checks.answers import pieces, questions, tricks
from audits.checks.answers.questions import ALL, Question
from audits.checks.base import Found, listed
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys, values
from audits.lab.labs import together
from audits.lab.solutions import Solution
from episodes.shapes import Fault

MOST_LISTED, BATCH, SECONDS = 200, 20, 5


async def stated(lab: Lab) -> AsyncIterator[Found]:
    own = await _stated(lab)
    played = [each for each in own.values() if isinstance(each, Solution)]
    if raising := [place for place, each in own.items() if isinstance(each, Fault)]:
        proofs = [await lab.play(place, (), surveys.LOOKING) for place in raising[:2]]
        remedy = "Make `solution` return a list of (tool, input) pairs for every task."
        yield Found(
            "blocking",
            "Its solution raises, or is malformed.",
            remedy,
            proofs,
            len(own),
            raising,
            bool(played),
        )
    elif not any(each.trial.reward is not None or each.trial.fault for each in played):
        raise Skipped("It states no solution that is rewarded. Give the class a `solution` method.")
    if failed := [each.trial for each in played if _has_failed(lab, each.trial)]:
        detail = f"Its own solution does not succeed: {_how(failed[0])}."
        remedy = "Mend the verifier, the task's answer or the solution, whichever is wrong."
        yield Found(
            "blocking", detail, remedy, failed, len(own), is_local=len(failed) < len(played)
        )
    elif short := [each.trial for each in played if _falls_short(lab, each.trial)]:
        detail = f"Its own answer earns only {short[0].reward:g}, and so is no success."
        remedy = "Pay the top of `verifier.range` for it, or report `success` in the metadata."
        yield Found("warning", detail, remedy, short, len(own))


async def answer_fields(lab: Lab) -> AsyncIterator[Found]:
    """Where most tasks are solved by the answer in their fields, the others should be too."""
    if lab.manifest.verifier.kind == "regex":
        raise Skipped("Its answers are patterns.")
    known = await solutions.require(lab)
    models = [each for each in known.values() if each.source == "guessed"]
    unsolved = [p for p in lab.places if p not in known and 2 * len(models) >= len(lab.places)]
    trials = await together(_handed_in(lab, place, models[0]) for place in unsolved)
    if failed := [trial for trial in trials if trial and not solutions.succeeds(lab, trial)]:
        detail = "The answer in a task's own fields is not accepted, though other tasks' are."
        remedy = "Read the stored answer and the reply in the same way, or correct the task."
        yield Found("warning", detail, remedy, failed, len(lab.places), is_local=True)


async def respelt(lab: Lab) -> AsyncIterator[Found]:
    for group in await questions.solved(lab):
        if group[0].is_code or not group[0].is_bare or arguments.options(group[0].schema):
            continue
        for severity, spellings in SPELLINGS.items():
            refused = {words: await _refused(lab, group, s) for words, s in spellings.items()}
            if refused := {words: trials for words, trials in refused.items() if trials}:
                detail = f"As {group[0].name}, the right answer loses reward {listed(refused)}."
                remedy = "Parse or normalise both answers before comparing them."
                proofs = [trial for trials in refused.values() for trial in trials]
                yield Found(severity, detail, remedy, proofs, len({t.place for t in proofs}))
                break


async def _stated(lab: Lab) -> dict[Place, Solution | Fault | None]:
    """Listed tasks are written one by one and go wrong one by one, so more of those are tried."""
    is_listed = any(split.listed for split in lab.variant.splits)
    is_wide = is_listed and not (lab.scope.quick or lab.uses_models)
    more = [place for place in lab.sample(MOST_LISTED * is_wide) if place not in lab.places]
    own: dict[Place, Solution | Fault | None] = {}
    deadline = time.monotonic() + SECONDS
    for batch in (lab.places, *(more[at : at + BATCH] for at in range(0, len(more), BATCH))):
        own |= zip(batch, await together(solutions.stated(lab, p) for p in batch), strict=True)
        if time.monotonic() > deadline or not any(own.values()):
            break
    return {place: each for place, each in own.items() if each}


async def _handed_in(lab: Lab, place: Place, model: Solution) -> Trial | None:
    """The episode in which the task's answer was given as another task's was."""
    ((name, like),) = actions.input_of(model.actions[0]).items()
    for answer in solutions.answers_in(await lab.task(place)):
        value = actions.as_text(answer) if isinstance(like, str) else answer
        return await lab.play(place, [actions.with_input(model.actions[0], {name: value})])
    return None


def _has_failed(lab: Lab, trial: Trial) -> bool:
    """With no range and no word of success, a reward below zero may be the cost of its steps."""
    if trial.fault or trial.reward is None:
        return bool(trial.fault)
    can_tell = lab.manifest.verifier.range or trial.tally.reported_success is not None
    return not solutions.succeeds(lab, trial) and bool(
        can_tell or trial.reward == 0 or len(trial.steps) == 1
    )


def _falls_short(lab: Lab, trial: Trial) -> bool:
    if len(trial.steps) > 1 or trial.record.success or lab.uses_models:
        return False
    low, high = lab.manifest.verifier.range or (0, 0)
    return trial.reward is not None and low < high and trial.reward < high - (high - low) / 10


def _how(trial: Trial) -> str:
    if trial.fault:
        return f"the episode fails ({trial.fault.source}, {trial.fault.kind})"
    if any(message.error for step in trial.steps for message in step.messages):
        return "one of its calls is not valid"
    return f"it earns {trial.reward:g}" if trial.has_ended else "the episode has not ended after it"


async def _refused(lab: Lab, group: list[Question], spell: Callable[[Any], Any]) -> list[Trial]:
    """On every one of the few tasks that it is tried on."""
    work = [(q, spelt) for q in group if (spelt := spell(q.answer)) is not None]
    work = [(q, spelt) for q, spelt in work if repr(spelt) != repr(q.answer)][: tricks.SCREENED + 1]
    trials = []
    for question, spelt in work:
        if (payment := await question.pay(lab, spelt)).share >= ALL:
            return []
        trials.append(payment.trial)
    return trials


def _padded(answer: Any) -> str | None:
    return f" {answer}\n" if isinstance(answer, str) and "\n" not in answer else None


def _respaced(answer: Any) -> Any:
    if isinstance(answer, dict):
        return dict(reversed(answer.items()))
    if isinstance(answer, str) and values.structured(answer) and pieces.is_json(answer):
        return json.dumps(json.loads(answer), separators=(",", ":") if ", " in answer else None)
    return None


def _recased(answer: Any) -> str | None:
    if not isinstance(answer, str) or not re.fullmatch(r"[A-Za-z][a-z]+( [A-Za-z]+){0,2}", answer):
        return None
    return answer.capitalize() if answer.islower() else answer.lower()


def _with_a_zero(answer: Any) -> str | None:
    if not isinstance(answer, str) or not re.fullmatch(r"-?\d+\.\d+", answer):
        return None
    return answer.removesuffix(".0") if answer.endswith(".0") else f"{answer}0"


# A task may ask for one case or so many decimals, but never for white space.
SPELLINGS: dict[Severity, dict[str, Callable[[Any], Any]]] = {
    "warning": {"with white space around it": _padded, "with its JSON laid out anew": _respaced},
    "note": {"in another case": _recased, "with a trailing zero more or less": _with_a_zero},
}
