"""From a stored episode to what a verifier reads."""

import asyncio
import json
from collections.abc import Sequence

import msgspec

from episodes.models import Episode, Opening
from episodes.playables import Playable
from episodes.rewards.grading import Tally
from episodes.shapes import Json, Message, Transition
from episodes.showing import trajectories
from episodes.verifiers import programs
from episodes.verifiers.base import Attempt


async def read(record: Episode, playable: Playable) -> Attempt:
    """Raises `Faulted` if its task cannot be made, and `HubError` if it has expired."""
    opening, steps = await asyncio.to_thread(_stored, record)
    tally = Tally(playable.release.manifest.verifier)
    for step in steps:
        tally.add(step.messages)
    tally.add(opening.settling)
    own = tally.grade(finished=any(message.finished for step in steps for message in step.messages))
    task = await programs.whole_task(record, opening, playable)
    prompt = msgspec.convert(opening.messages or [], list[Message])
    return Attempt(record, task, prompt, steps, last_word(steps), own, tally.components())


def last_word(steps: Sequence[Transition]) -> str:
    """What it handed to the call that finished the episode, or else the last thing that it said."""
    for step in reversed(steps):
        for call, message in zip(step.action.calls, step.messages, strict=False):
            if message.finished and call.input:
                return _handed_in(call.input)
        if step.action.text or not step.action.calls:
            return step.action.text or ""
    return ""


def _handed_in(arguments: Json) -> str:
    first, *others = arguments.values()
    value = arguments.get("answer", arguments) if others else first
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _stored(record: Episode) -> tuple[Opening, list[Transition]]:
    opening = trajectories.opening(record)
    steps = [step.transition for step in record.steps.order_by("seq").iterator()]
    if len(steps) < record.step_count:
        raise trajectories.Expired(record)
    return opening, steps
