"""`verifier-crashes`: malformed and huge input, to every argument of every tool."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from audits.checks.answers import malformed, questions, targets, tricks
from audits.checks.answers.malformed import Input
from audits.checks.answers.questions import Question
from audits.checks.answers.targets import Target
from audits.checks.base import Found, listed
from audits.lab import Lab, Probe, Skipped, Trial
from audits.lab.labs import PLAIN, together

HANG_SECONDS, TIMES_THE_USUAL = 5, 20
CALLS_AN_EPISODE = 12
_WAITS = re.compile(r"wait|sleep|second|timeout|delay|duration", re.IGNORECASE)
_ERROR = re.compile(r"\b[A-Z]\w*(Error|Exception|Operation)\b")


class Crash(NamedTuple):
    sent: Input
    trial: Trial


async def bad_input(lab: Lab) -> AsyncIterator[Found]:
    if not (found := await targets.of(lab, lab.places[0])):
        raise Skipped("None of its tools takes an argument.")
    for target in found:
        crashes = await _crashes(lab, target)
        for other in await _other_kinds(lab, target) if not crashes else ():
            crashes += await _crashes(lab, target._replace(question=other), shaped=True)
        if crashes and (finding := await _confirmed(lab, target.question, crashes)):
            yield finding


async def _other_kinds(lab: Lab, target: Target) -> list[Question]:
    """The same argument in tasks that have another kind of answer, and so another parser."""
    if not target.question.is_bare or lab.scope.quick:
        return []
    groups = (g for g in await questions.grouped(lab) if g[0].name == target.question.name)
    return [q for group in groups for q in tricks.screen(lab, group) if q.place != lab.places[0]]


async def _crashes(lab: Lab, target: Target, *, shaped: bool = False) -> list[Crash]:
    question, is_lean = target.question, lab.scope.quick or lab.uses_models
    like = question.slot.answer if question.answer is None else question.answer
    inputs = malformed.inputs(question.schema, like)
    if shaped:
        inputs = [each for each in inputs if each not in malformed.TEXTS[1:]]
    wanted = [each for each in inputs if each.rarity in ("plain", "plain" if is_lean else "odd")]
    if target.is_answer and not question.is_code:
        trials = await together(lab.play(question.place, question.plan(i.value)) for i in wanted)
        crashes = [Crash(*each) for each in zip(wanted, trials, strict=True) if _broke(each[1])]
    else:
        crashes = await _in_a_row(lab, question, wanted, PLAIN)
    # The hub's own `math` works out any expression, within a time limit that is documented.
    may_be_slow = target.runs_code or lab.manifest.verifier.kind == "math"
    if is_lean or may_be_slow or _WAITS.search(question.name):
        return crashes
    slow = [each for each in inputs if each.rarity == "slow"]
    return crashes + await _in_a_row(lab, question, slow, _impatient(lab))


async def _in_a_row(lab: Lab, question: Question, inputs: list[Input], probe: Probe) -> list[Crash]:
    """As many to an episode as it will take, until the first that breaks it."""
    slot, waiting = question.slot, list(inputs)
    while waiting:
        sent: list[Input] = []
        async with lab.open(question.place, probe) as trial:
            await trial.follow(slot.before)
            while waiting and trial.is_running and len(sent) < CALLS_AN_EPISODE:
                sent.append(waiting.pop(0))
                await trial.step(question.plan(sent[-1].value)[len(slot.before)])
            await trial.follow(slot.after)
        if not sent:
            break
        if _broke(trial):
            return await _culprit(lab, question, sent, trial)
    return []


async def _culprit(lab: Lab, question: Question, sent: list[Input], trial: Trial) -> list[Crash]:
    """What was stored may break a later step, or the verifier."""
    if len(sent) == 1 or len(trial.steps) == len(question.slot.before) + len(sent):
        return [Crash(sent[-1], trial)]
    for each in sent:
        if _broke(alone := await lab.play(question.place, question.plan(each.value), trial.probe)):
            return [Crash(each, alone)]
    return []


async def _confirmed(lab: Lab, question: Question, crashes: list[Crash]) -> Found | None:
    """A call that fails whatever it is given is for `tools-mismatch` or `solution-fails`."""
    usual = await lab.play(question.place, question.slot.filled(question.slot.answer))
    tried = {trial.place for _, trial in crashes}
    if _broke(usual) and not await _takes_something(lab, question):
        return None
    crashes.sort(key=lambda each: each.sent.rarity != "plain")
    sent = crashes[0].sent
    proofs = [each.trial for each in crashes]
    if question.is_bare and sent.rarity != "slow":
        others = [
            q for p in lab.places[:5] for q in await questions.of(lab, p) if q.name == question.name
        ]
        again = await together(lab.play(q.place, q.plan(sent.value)) for q in others)
        proofs += filter(_broke, again)
        tried |= {each.place for each in again}
    effects = listed((_effect(each.trial) for each in crashes), by="or")
    given = listed((each.sent.words for each in crashes), by="or")
    return Found(
        "blocking" if sent.rarity == "plain" else "warning",
        f"The episode {effects} when {question.name} is {given}.",
        "Bound and validate the input, and answer what is wrong with a message or a low reward.",
        proofs,
        len(tried),
    )


async def _takes_something(lab: Lab, question: Question) -> bool:
    plain = [
        i for i in malformed.inputs(question.schema, question.slot.answer) if i.rarity == "plain"
    ]
    trials = await together(lab.play(question.place, question.plan(i.value)) for i in plain)
    return question.is_bare or any(not _broke(trial) for trial in trials)


def _broke(trial: Trial) -> bool:
    """A reward that is no number is for `reward-range`."""
    return bool(trial.fault and trial.steps and trial.fault.kind != "bad_reward")


def _effect(trial: Trial) -> str:
    """The fault's own words may quote the answer."""
    assert trial.fault
    if trial.fault.kind == "timeout":
        return "hangs"
    error = _ERROR.search(trial.fault.detail)
    return f"raises {error[0]}" if error else "fails"


def _impatient(lab: Lab) -> Probe:
    usual = sorted(seconds for trial in lab.trials for seconds in trial.seconds) or [0]
    seconds = max(HANG_SECONDS, round(TIMES_THE_USUAL * usual[len(usual) * 9 // 10]))
    return Probe(seconds=min(seconds, lab.manifest.harness.step_timeout))
