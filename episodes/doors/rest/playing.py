"""Stepping an episode, keeping it alive and closing it."""

import asyncio

import msgspec

from environments import masking
from episodes.doors.rest.requests import Closing, NewStep
from episodes.doors.rest.visits import Visit
from episodes.live import Ended, Moved, OutOfOrder
from episodes.models import Status
from episodes.shapes import Fault, Json
from episodes.showing import representations, trajectories
from rollyard import HubError


async def step(visit: Visit) -> Json:
    wanted = await visit.exchange.read(NewStep)
    if episode := await visit.live():
        try:
            done = await episode.step(wanted.action, wanted.seq)
        except (Ended, OutOfOrder):
            if wanted.seq >= episode.record.step_count:
                raise
        else:
            return representations.step(done, episode.record)
    return await asyncio.to_thread(_stored_reply, visit, wanted)


async def ping(visit: Visit) -> Json:
    episode = await visit.live()
    return {"status": (episode.record if episode else await visit.stored()).status}


async def close(visit: Visit) -> Json:
    wanted = await visit.exchange.read(Closing)
    if episode := await visit.live():
        fault = Fault(wanted.source, wanted.kind, wanted.error) if wanted.error else None
        await episode.close(fault, Status.TRUNCATED if wanted.truncated else Status.ABANDONED)
        return representations.episode(episode.record)
    return representations.episode(await visit.stored())


def _stored_reply(visit: Visit, wanted: NewStep) -> Json:
    """Answer a retry from the trajectory. The step is never run again."""
    record = visit.find_stored()
    step = record.steps.filter(seq=wanted.seq).first()
    if record.expired_at and wanted.seq < record.step_count:
        raise trajectories.Expired(record)
    if step is None:
        raise Moved() if record.status == Status.RUNNING else Ended(record)
    taken, sent = _canonical(step.action), _canonical(msgspec.to_builtins(wanted.action))
    if not masking.could_be(taken, sent):
        detail = f"Step {wanted.seq} was taken already, with another action."
        raise HubError(409, "seq_used", detail, "A retry must repeat the request exactly.")
    return representations.step(step.transition, record)


def _canonical(action: Json) -> str:
    return msgspec.json.encode(action, order="sorted").decode()
