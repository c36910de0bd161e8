"""The kinds that a program decides. The hub only carries their questions to a sandbox."""

import asyncio
import dataclasses
import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated

import msgspec
from django.conf import settings
from msgspec import Meta, Struct

from environments import answers, lookup, masking
from environments.variants import Variant
from environments.verifiers import MATCHING, Part
from episodes.models import Episode, Opening
from episodes.playables import Playable
from episodes.runners import Faulted, Loss
from episodes.secrecy import discreet
from episodes.shapes import Fault, Json, Message, TextBlock, Transition
from episodes.verifiers.base import Attempt, Blameless, Component, Means, blameless
from episodes.verifiers.benches import Bench
from rollyard import HubError
from sandboxes.runner.formats.verifier.code.invigilator import GRACE_SECONDS, PATIENCE

# For all of one answer's tests together.
LONGEST_SECONDS = 3600
# How many times its size a result may take in the memory of the tests, once they have read it.
GROWTH = 32
ANOTHER_TASK = Blameless(
    "environment", "bad_reset", "Its get_task gave another task when the verifier asked for it."
)
OVERDUE = Fault("verifier", "timeout", f"It had no verdict after {LONGEST_SECONDS:,} seconds.")


class _Verdict(Struct):
    reward: float
    success: bool | None = None
    reasoning: Annotated[str, Meta(max_length=20_000)] = ""


async def verify(part: Part, attempt: Attempt, means: Means) -> Component:
    """Raises `Faulted`."""
    playable = means.playable
    try:
        async with playable.verifications, asyncio.timeout(LONGEST_SECONDS):
            found = msgspec.convert(await _KINDS[part.kind](part, attempt, playable), _Verdict)
    except Faulted as faulted:
        raise Faulted(_of_the_verifier(faulted.fault, part)) from None
    except HubError as refusal:  # Whose words may quote a private field.
        detail = f"The verifier {part.name!r} cannot score this task."
        fault = Blameless("verifier", "exception", detail, traceback=refusal.detail)
        raise Faulted(fault) from None
    except msgspec.ValidationError as error:
        raise Faulted(
            Fault("verifier", "bad_reward", f"Its verdict is malformed: {error}")
        ) from None
    except TimeoutError:
        raise Faulted(OVERDUE) from None
    return Component(
        part.name, part.kind, found.reward, success=found.success, reasoning=found.reasoning
    )


async def whole_task(record: Episode, opening: Opening, playable: Playable) -> Json:
    """With its private fields. Raises `Faulted`."""
    rules, stored = playable.release.manifest.tasks, opening.task
    if record.index is None:
        return dict(stored or {})
    variant = lookup.find_variant(playable.release, record.variant)
    if (listed := playable.task(variant, record.split, record.index).spec) is not None:
        return listed
    if stored is not None and not rules.private:
        return dict(stored)
    # The episode has stored only its public fields, which show whether this is the same task.
    made = await _make_again(playable, variant, record)
    if stored not in (None, answers.without_private(rules, made)) and not masking.has_mark(stored):
        raise Faulted(ANOTHER_TASK)
    return made


async def _make_again(playable: Playable, variant: Variant, record: Episode) -> Json:
    assert record.index is not None
    name, one = uuid.uuid4().hex, range(record.index, record.index + 1)
    difficulty = record.config.get("difficulty")
    try:
        async with playable.verifications:
            with playable.forks.holding(name):
                return (await playable.make(variant, record.split, one, name, difficulty))[0]
    except Faulted as faulted:
        raise Faulted(blameless(discreet(faulted.fault, playable.release.manifest))) from None
    except HubError as outage:
        raise Faulted(Blameless("hub", "crash", outage.detail)) from None


async def _match(part: Part, attempt: Attempt, playable: Playable) -> Json:
    manifest = playable.release.manifest
    rules, task = manifest.table_rules(part), attempt.task
    if manifest.format != "table":  # Its prompt may list the options.
        rules = dataclasses.replace(rules, prompt=["prompt"], answer="answer")
        asked = [_text(message) for message in attempt.prompt if message.role == "user"]
        task = {"prompt": "\n".join(asked), "answer": answers.field(task, part.answer)}
    request = {"answer": attempt.answer, "task": task, "rules": dataclasses.asdict(rules)}
    async with Bench(playable, part.kind, attempt.record.seed) as bench:
        return await bench.work(request, _patience(rules.seconds))


async def _run_program(part: Part, attempt: Attempt, playable: Playable) -> Json:
    has_files = playable.release.manifest.format != "table"
    given = {
        "answer": attempt.answer,
        "task": attempt.task,
        "expected": answers.field(attempt.task, part.answer) if part.answer else None,
        "prompt": [{"role": each.role, "content": _text(each)} for each in attempt.prompt],
        "steps": [_step(step) for step in attempt.steps],
    }
    request = {"source": part.source, "seconds": part.seconds, "has_files": has_files}
    async with Bench(playable, part.kind, attempt.record.seed, with_files=has_files) as bench:
        return await bench.work(request | {"given": given}, _patience(part.seconds))


async def _test_code(part: Part, attempt: Attempt, playable: Playable) -> Json:
    """Neither sandbox has the release's files, since a custom task brings tests of its own."""
    cells = answers.for_code(attempt.task, part)
    request = {"answer": attempt.answer, "cells": cells, "seconds": part.seconds}
    request["room"] = settings.EPISODE_MEMORY_MB * 2**20 // GROWTH
    patience, most_bytes = _patience(part.seconds), settings.EPISODE_OUTPUT_BYTES // 2
    async with (
        Bench(playable, "candidate", 0, most_bytes=most_bytes) as candidate,
        Bench(playable, part.kind, attempt.record.seed) as examiner,
    ):

        async def relay(call: Json) -> Json:
            try:
                return await candidate.work(call, patience)
            except Faulted as faulted:
                if faulted.fault.kind != "crash" or isinstance(faulted.fault, Loss | Blameless):
                    raise
                return {"ended": "wrecked its sandbox"}

        return await examiner.work(request, patience, relay)


_KINDS: dict[str, Callable[[Part, Attempt, Playable], Awaitable[Json]]] = {
    **dict.fromkeys(MATCHING, _match),
    "program": _run_program,
    "code": _test_code,
}


def _patience(seconds: float) -> float:
    """A sandbox keeps its own limit, which a crowded machine stretches. This is for a hung one."""
    return seconds * PATIENCE + GRACE_SECONDS + 25


def _of_the_verifier(fault: Fault, part: Part) -> Fault:
    if isinstance(fault, Blameless):
        return fault
    if isinstance(fault, Loss):
        return Blameless("sandbox", "crash", "The verifier's sandbox was lost.")
    kind = fault.kind if fault.kind in ("timeout", "crash", "bad_reward") else "exception"
    cause = fault.detail.replace("The episode's", "Its").replace("The episode", "It")
    if fault.traceback:  # The exception's message may quote a private field.
        cause = f"It raised {cause.partition(':')[0]}."
    detail = f"The verifier {part.name!r} failed. {cause}"
    return Fault("verifier", kind, detail, traceback=fault.traceback)


def _step(step: Transition) -> Json:
    return {
        "text": step.action.text or "",
        "calls": [{"tool": call.tool, "input": call.input} for call in step.action.calls],
        "observations": [_text(message) for message in step.messages],
        "reward": step.reward,
    }


def _text(message: Message) -> str:
    return "\n".join(block.text for block in message.blocks if isinstance(block, TextBlock))
