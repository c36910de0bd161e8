"""An ORS environment's own `score_group`, for a group that was played on the hub."""

import json
import uuid
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from environments import lookup
from episodes.models import Episode
from episodes.playables import Playable
from episodes.playthrough import Playthrough
from episodes.replaying import rebuilding
from episodes.runners import Faulted, GroupScore, Loss
from episodes.secrecy import Secrecy
from episodes.shapes import (
    Block,
    Fault,
    ImageBlock,
    Json,
    TextBlock,
    ToolCallBlock,
    ToolResultBlock,
    Transition,
)
from episodes.starting.setups import NotReplayable
from episodes.verifiers.base import Attempt, Component, Means
from rollyard import HubError

KIND = "score_group"


def applies(record: Episode, playable: Playable) -> bool:
    if not record.group:
        return False
    return bool(lookup.find_variant(playable.release, record.variant).tools.supports_score_group)


async def run(attempts: Sequence[Attempt], means: Means, secrecy: Secrecy) -> list[Component]:
    """Raises `Faulted`."""
    try:
        scores = await _ask(attempts, means, secrecy)
    except Faulted as faulted:
        if not isinstance(faulted.fault, Loss):
            raise
        scores = await _ask(attempts, means, secrecy)
    if len(scores) != len(attempts):
        raise Faulted(Fault("verifier", "bad_reward", "Not every episode got one score."))
    return [
        Component(KIND, KIND, each.reward, reasoning=_reasoning(each.metadata)) for each in scores
    ]


def candidate(attempt: Attempt) -> Json:
    """ORS has no role for tools: their results are the user's."""
    opening = [_message(message.role, message.blocks) for message in attempt.prompt]
    turns = [message for step in attempt.steps for message in _turn(step)]
    return {"messages": opening + turns, "metadata": {"episode": str(attempt.record.id)}}


async def _ask(attempts: Sequence[Attempt], means: Means, secrecy: Secrecy) -> list[GroupScore]:
    """In a process of its own, which has the task as it was before anyone acted."""
    record, playable = attempts[0].record, means.playable
    carrier = Playthrough(record, record.opening, playable, uuid.uuid4().hex, means.caller)
    carrier.secrecy = secrecy
    request = {"op": KIND, "candidates": list(map(candidate, attempts))}
    with playable.forks.holding(carrier.name):
        try:
            _, setup = await rebuilding.recall(carrier, 0)
            await carrier.reset(setup)
            await carrier.fetch_prompt("messages")  # Some environments set themselves up there.
            reply = await carrier.ask(request, calls=len(attempts))
        except Faulted as faulted:
            fault = carrier.fit_to_show(faulted.fault)
            if fault.source == "environment":  # A copy, since some faults are constants.
                fault = structs.replace(fault, source="verifier")
            raise Faulted(fault) from None
        except NotReplayable as refusal:
            raise Faulted(Fault("hub", "exception", refusal.detail)) from None
        except HubError as refusal:
            if refusal.code != "refused":
                raise
            raise Faulted(Fault("verifier", "exception", refusal.detail)) from None
        finally:
            await carrier.end_process()
    return carrier.secrecy.from_storage.struct(reply).scores


def _turn(step: Transition) -> Iterator[Json]:
    """The answer that ended the episode is left out: it often tells the grade."""
    action = step.action
    ids = [call.id or f"call_{step.seq}_{n}" for n, call in enumerate(action.calls)]
    said = [TextBlock(action.text or "")] if action.text or not ids else []
    made = [ToolCallBlock(id, c.tool, c.input) for id, c in zip(ids, action.calls, strict=True)]
    yield _message("assistant", [*said, *made])
    if any(message.finished for message in step.messages):
        return
    if not ids:
        yield from (_message("user", message.blocks) for message in step.messages)
        return
    results = [
        ToolResultBlock(id, _plain(message.blocks), is_error=message.error is not None)
        for id, message in zip(ids, step.messages, strict=True)
    ]
    yield _message("user", results)


def _message(role: str, blocks: Iterable[Block]) -> Json:
    return {"role": role, "blocks": list(blocks)}


def _plain(blocks: Iterable[Block]) -> list[TextBlock | ImageBlock]:
    return [block for block in blocks if isinstance(block, TextBlock | ImageBlock)]


def _reasoning(metadata: Json | None) -> str:
    return json.dumps(metadata, ensure_ascii=False, indent=1) if metadata else ""
