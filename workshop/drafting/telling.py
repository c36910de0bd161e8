"""An episode in a few lines, for the model that has to mend it."""

import json

from audits.lab import Trial, actions
from episodes.shapes import Fault, Transition

FIRST_STEPS, LAST_STEPS = 3, 3
LONGEST_QUOTE, LONGEST_TRACEBACK = 200, 1_500


def episode(trial: Trial) -> str:
    steps = [*map(_step, trial.steps)]
    if (left_out := len(steps) - FIRST_STEPS - LAST_STEPS) > 1:
        steps[FIRST_STEPS:-LAST_STEPS] = [f"({left_out} more steps)"]
    return "\n".join([f"Task {trial.place}:", *steps, _ending(trial)])


def fault(fault: Fault) -> str:
    return f"{str(fault)[:LONGEST_TRACEBACK]}\n{fault.traceback[-LONGEST_TRACEBACK:]}".strip()


def _step(step: Transition) -> str:
    made = [f"{c.tool}({_short(json.dumps(c.input, default=str))})" for c in step.action.calls]
    said = ", ".join(made) or f"the message {_short(step.action.text or '')!r}"
    return f"{said} -> {_short(actions.heard(step))!r}, reward {step.reward}"


def _ending(trial: Trial) -> str:
    if trial.fault:
        return fault(trial.fault)
    state = "It finished" if trial.has_ended else "It had not finished"
    return f"{state}, with reward {trial.reward} and success {trial.record.success}."


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"
