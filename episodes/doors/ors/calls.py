"""The ORS routes that stream: calling a tool, and scoring a group."""

import asyncio
import logging
import math
import secrets
from collections.abc import Awaitable
from uuid import UUID

import msgspec

from accounts.models import User
from episodes import outages
from episodes.doors.http import internal_error
from episodes.doors.ors import sessions, sse
from episodes.doors.ors.lifecycle import HOLD_SECONDS, started
from episodes.doors.ors.requests import ScoreGroup, ToolCall
from episodes.doors.ors.sessions import Session
from episodes.doors.ors.visits import Visit
from episodes.injection import UNAVAILABLE
from episodes.live import Ended, LiveEpisode, Moved
from episodes.models import Episode, Step
from episodes.playthrough import GRADING, RUNNING
from episodes.runners import Faulted
from episodes.shapes import Action, Call, Json, TextBlock, Transition
from episodes.showing.trajectories import Expired
from rollyard import HubError

logger = logging.getLogger(__name__)

# For resuming what no trajectory holds: group scores, and calls refused after the end.
REPLIES_KEPT = 16


async def call(visit: Visit) -> None:
    wanted = await visit.exchange.read(ToolCall, mend=True)
    if wanted.task_id is not None:
        await _resume(visit, wanted.task_id, wanted)
        return
    session = visit.session()
    if session.episode is None:
        await _start_or_carry_on(visit, session)
    token = secrets.token_hex(16)
    try:
        await _stream(visit, session, token, _call(visit, session, wanted, token))
    finally:
        if session.episode and session.episode.record.status == RUNNING:
            session.streams.pop(token, None)  # From now on the trajectory answers a resume.


async def score_group(visit: Visit) -> None:
    wanted = await visit.exchange.read(ScoreGroup)
    if wanted.task_id is not None:
        await _resume(visit, wanted.task_id)
        return
    session = visit.session()
    episode = await started(visit, session)
    if not episode.tools.supports_score_group:
        raise HubError(404, "no_score_group", "This environment does not implement score_group.")
    await _stream(visit, session, secrets.token_hex(16), _scores(episode, wanted))


async def _start_or_carry_on(visit: Visit, session: Session) -> None:
    """Refuse with a status while that is possible. A slow start goes on under the pings."""
    try:
        await asyncio.wait_for(started(visit, session, hold=True), HOLD_SECONDS)
    except TimeoutError:
        return


async def _stream(visit: Visit, session: Session, token: str, work: Awaitable[bytes]) -> None:
    if len(session.streams) > REPLIES_KEPT:
        for old in [old for old, kept in session.streams.items() if kept.done()][:-REPLIES_KEPT]:
            del session.streams[old]
    reply = session.streams[token] = asyncio.get_running_loop().create_future()
    await sse.stream(visit.exchange.send, token, _settle(reply, work))
    if not reply.result():  # It was not run, so its resume has to run it.
        session.streams.pop(token, None)
        session.owes_a_call = True


async def _settle(reply: asyncio.Future[bytes], work: Awaitable[bytes]) -> bytes:
    """Clients resume a stream that ends in no event, for ever."""
    try:
        events = await work
    except (Moved, *outages.ERRORS):
        events = b""  # These two pass.
    except HubError as error:
        events = sse.error(error.detail)
    except Exception:
        logger.exception("A call failed")
        events = sse.error(internal_error().detail)
    reply.set_result(events)
    return events


async def _call(visit: Visit, session: Session, wanted: ToolCall, token: str) -> bytes:
    episode = session.episode or await started(visit, session, hold=True)
    try:
        done = await episode.step(Action(None, [Call(wanted.name, wanted.input)]), None, token)
    except Ended as ended:
        if ended.fault or session.deleted:
            raise
        return _refused("episode_finished", f"{wanted.name!r} was not run. {ended.detail}")
    return await _events(visit, done, episode.record)


async def _scores(episode: LiveEpisode, wanted: ScoreGroup) -> bytes:
    try:
        scores = await episode.score_group(wanted.candidates)
    except Faulted as faulted:
        return sse.error(f"The group could not be scored: {faulted.fault.detail}")
    return sse.result(msgspec.json.encode({"scores": scores}))


async def _resume(visit: Visit, token: str, call: ToolCall | None = None) -> None:
    """Replay a result. A token counts only in the session that was given it."""
    session = visit.sessions.find(visit.user, visit.sid)
    token = token if len(token) == 32 and token.isalnum() else "0" * 32
    if call and session and session.owes_a_call and token not in session.streams:
        await _stream(visit, session, token, _replay_or_call(visit, session, call, token))
    else:
        await sse.stream(visit.exchange.send, token, _replay(visit, session, token))


async def _replay(visit: Visit, session: Session | None, token: str) -> bytes:
    if session and token in session.streams:
        return await asyncio.shield(session.streams[token])
    try:
        stored = await _stored_events(visit, token)
    except outages.ERRORS:
        return b""
    return stored or sse.error("unknown task_id")


async def _replay_or_call(visit: Visit, session: Session, call: ToolCall, token: str) -> bytes:
    """A call that the last gateway took, and that left no trace in the episode, runs now."""
    if session.episode:
        async with session.episode.lock:  # Its last step may still be on its way.
            pass
    return await _stored_events(visit, token) or await _call(visit, session, call, token)


async def _stored_events(visit: Visit, token: str) -> bytes | None:
    id = sessions.episode_id(visit.user, visit.sid)
    record, step = await asyncio.to_thread(_stored, visit.user, id, token)
    if record and record.expired_at:
        return sse.error(Expired(record).detail)
    if record and step:
        return await _events(visit, step.transition, record)
    return sse.error(str(record.fault)) if record and record.fault else None


def _stored(user: User, id: UUID, token: str) -> tuple[Episode | None, Step | None]:
    episodes = Episode.objects.played_by(user).filter(id=id)
    step = Step.objects.filter(episode__in=episodes, resume_token=token).first()
    return episodes.select_related("release").first(), step


async def _events(visit: Visit, done: Transition, record: Episode) -> bytes:
    if not done.messages:
        return sse.error(str(record.fault or "The session was deleted while this call ran."))
    if done.status == GRADING:
        return await _graded(visit, done, record)
    message = done.messages[0]
    # An injected error reads as a tool's own report, so that the client passes it to the model.
    if message.error not in (None, UNAVAILABLE) and not (done.following or done.reward is not None):
        text = "".join(block.text for block in message.blocks if isinstance(block, TextBlock))
        return _refused(message.error, text)
    return _output(done, done.metadata, done.reward)


async def _graded(visit: Visit, done: Transition, record: Episode) -> bytes:
    """ORS has only the rewards of calls, so the last one's makes them total the episode's."""
    await visit.gateway.grader.wait_for(record)
    if record.reward is None:
        return sse.error(str(record.fault))
    earlier = []
    if done.seq and record.release.manifest.verifier.total == "sum":
        earlier = await outages.outlast(_rewards_before, record, done.seq)
    metadata = (done.metadata or {}) | {"episode_reward": record.reward}
    return _output(done, metadata, record.reward - math.fsum(earlier))


def _rewards_before(record: Episode, seq: int) -> list[float]:
    rewards = record.steps.filter(seq__lt=seq).values_list("reward", flat=True)
    return [reward for reward in rewards if reward]


def _output(done: Transition, metadata: Json | None, reward: float | None) -> bytes:
    output = {
        "blocks": done.blocks,
        "metadata": metadata,
        "reward": reward,
        "finished": done.status != RUNNING,
    }
    return sse.result(msgspec.json.encode({"ok": True, "output": output}))


def _refused(reason: str, text: str) -> bytes:
    return sse.result(msgspec.json.encode({"ok": False, "error": text, "reason": reason}))
