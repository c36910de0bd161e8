"""Between an episode's steps, which may hold several calls, and moves, which hold one."""

import re
from collections.abc import Iterator

from audits.lab import actions
from episodes.shapes import Action, Message, Transition
from training.curriculum.identifiers.suspects import Move

# In doubt a call has succeeded, so that the ids in its answer count as known.
_FAILURE = re.compile(r"""\W*error\b(?!['"]: *(?:null|none))|\W*(?:success|ok)['"]: *false""", re.I)


def of(step: Transition) -> Iterator[Move]:
    """Without the calls that never ran, such as those that got an injected error."""
    told = actions.text_of(step.following)
    if not step.action.calls:
        if step.messages and not step.messages[0].error:
            said = actions.input_of(step.action)
            yield Move(actions.TEXT, said, told=actions.heard(step), step=step.seq)
        return
    for call, message in zip(step.action.calls, step.messages, strict=False):
        if call.runs and not message.error:
            is_read = actions.sounds_like_reading(actions.call(call.tool))
            answer = actions.text_of([message])
            succeeded = _succeeded(message, answer)
            yield Move(call.tool, call.input, answer, succeeded, is_read, told, step.seq)


def action(move: Move) -> Action:
    if move.tool == actions.TEXT:
        return actions.say(move.input[actions.TEXT])
    return actions.call(move.tool, move.input)


def _succeeded(message: Message, answer: str) -> bool:
    said = message.metadata or {}
    return not (said.get("error") or said.get("ok") is False or _FAILURE.match(answer))
