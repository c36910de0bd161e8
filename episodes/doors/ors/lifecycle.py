"""The ORS routes that open a session, show its opening and close it."""

import asyncio
import contextlib

from environments import answers
from episodes.doors.ors import requests, sessions, sse
from episodes.doors.ors.requests import Create, CreateSession
from episodes.doors.ors.sessions import Session
from episodes.doors.ors.visits import Visit
from episodes.live import Ended, LiveEpisode
from episodes.models import Episode, Status
from episodes.peers.routing import wish_for
from episodes.playthrough import PromptForm
from episodes.shapes import ImageBlock, Message, TextBlock
from episodes.starting.tickets import Ticket
from nodes.placement import Wish
from rollyard import HubError

# Less than a client's 30 seconds of patience, and than a proxy's 60.
HOLD_SECONDS = 20.0


async def create_session(visit: Visit) -> None:
    """Every discovery call makes one of these, so it starts nothing."""
    wanted = await visit.exchange.read(CreateSession)
    sid = sessions.issue(visit.user, with_variables=bool(wanted.env))
    if wanted.env:  # Only memory holds these, so the episode has to start on the same gateway.
        visit.gateway.router.place(Wish(), visit.exchange.forwarded)
        await visit.gateway.router.claim(sessions.episode_id(visit.user, sid))
        visit.sessions.add(visit.user, sid).variables = wanted.env
    await sse.reply(visit.exchange.send, sse.token(sid) + sse.result(b""))


async def create(visit: Visit) -> object:
    wanted = await visit.exchange.read(Create)
    secrets = requests.secrets_in(visit.exchange.header(b"x-secrets")) | (wanted.secrets or {})
    wanted.secrets = None
    sid, target = visit.sid, visit.target(wanted.env_name)
    await visit.locate(wish_for(target.environment, visit.user) if target else Wish())
    session = visit.sessions.find(visit.user, sid) or visit.sessions.add(visit.user, sid)
    # Clients retry, so the same request again succeeds.
    if session.wanted not in (None, wanted) or _plays_another_task(session, wanted):
        raise HubError(400, "session_exists", "Session already exists, with another task.")
    if session.wanted is None:
        session.wanted, session.secrets = wanted, secrets
    # By index, ors-sdk names no environment here. The first path that it asks for will.
    if target:
        try:
            _require_sound(await started(visit, session))
        except HubError as error:
            if error.status < 500:
                session.wanted = None
            raise
    return {"sid": sid}


async def started(visit: Visit, session: Session, *, hold: bool = False) -> LiveEpisode:
    """The session's episode. `openreward` is told to come back from a slow start."""
    if session.episode:
        return session.episode
    if session.starting is None:
        if session.wanted is None:
            raise HubError(404, "unknown_session", "The session could not be created.")
        session.start(_start(visit, session, session.wanted))
    starting = session.starting
    assert starting
    rides_out = not hold and visit.exchange.header(b"user-agent").startswith("openreward")
    await asyncio.wait([starting], timeout=HOLD_SECONDS if rides_out else None)
    if session.deleted:
        raise HubError(410, "session_deleted", "The session was deleted.")
    if not starting.done():
        raise HubError(503, "starting", "The environment is still starting.", "Try again.")
    return starting.result()


async def prompt(visit: Visit) -> object:
    messages = await _opening(visit, "blocks")
    plain = TextBlock | ImageBlock
    return [block for message in messages for block in message.blocks if isinstance(block, plain)]


async def messages(visit: Visit) -> object:
    opening = await _opening(visit, "messages")
    return [{"role": m.role, "blocks": m.blocks, "detail": m.detail} for m in opening]


async def task_tools(visit: Visit) -> object:
    return _require_sound(await started(visit, visit.session())).tools


async def ping(visit: Visit) -> object:
    """A restart forgets a session that has ended, whose client may be waiting for its reward."""
    try:
        visit.session()
    except HubError:
        own = Episode.objects.filter(id=sessions.episode_id(visit.user, visit.sid))
        if not await asyncio.to_thread(own.filter(status=Status.GRADING).exists):
            raise
    return {"status": "ok"}


async def delete(visit: Visit) -> object:
    """Serves `/delete_session` too, which is all that a client sends if it never sent `/delete`."""
    if session := visit.sessions.find(visit.user, visit.sid):
        session.deleted = True
        visit.sessions.remove(visit.user, visit.sid)
        if session.episode:
            await session.episode.hang_up()
        elif session.starting:
            visit.gateway.spawn(_close_once_started(session.starting))
    return {"sid": visit.sid}


async def _start(visit: Visit, session: Session, wanted: Create) -> LiveEpisode:
    if not session.variables and sessions.came_with_variables(visit.user, visit.sid):
        raise HubError(404, "unknown_session", "The session has expired.", "Create another.")
    playable, variant, _, ciphertexts = await visit.subject(wanted.env_name)
    if wanted.task_spec is not None:
        task = await playable.recognise(variant, wanted.task_spec)
    else:
        task = playable.task(variant, wanted.split or "", wanted.index or 0)
    ticket = Ticket(
        id=session.id,
        player=visit.user,
        key=visit.exchange.key,
        door=Episode.Door.ORS,
        playable=playable,
        ciphertexts=ciphertexts,
        variant=variant,
        task=task,
        secrets=session.secrets,
        variables=session.variables,
        toolset=wanted.toolset_name,
    )
    return await visit.gateway.start(ticket)


def _plays_another_task(session: Session, wanted: Create) -> bool:
    """For a session that an earlier gateway started, whose request is not remembered."""
    if session.wanted or not session.episode:
        return False
    record = session.episode.record
    if wanted.index is None:
        place = answers.place_of(wanted.task_spec or {})
        return not record.config.get("handed_back") and place != (record.split, record.index)
    return wanted.split != record.split or (wanted.index >= 0 and wanted.index != record.index)


async def _opening(visit: Visit, form: PromptForm) -> list[Message]:
    episode = await started(visit, visit.session())
    try:
        return await _require_sound(episode).prompt(form)
    except Ended:
        _require_sound(episode)
        for seen in episode.prompts.values():
            return seen
        raise


def _require_sound(episode: LiveEpisode) -> LiveEpisode:
    if fault := episode.record.fault:
        hint = f"See {episode.record.get_absolute_url()}."
        raise HubError(500, "episode_failed", str(fault), hint)
    return episode


async def _close_once_started(starting: asyncio.Task[LiveEpisode]) -> None:
    with contextlib.suppress(HubError):
        await (await starting).hang_up()
