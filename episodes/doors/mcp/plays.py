"""The episodes behind sessions: found, started once, and stepped once for each request."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple
from uuid import UUID
from weakref import WeakKeyDictionary, WeakValueDictionary

import msgspec

from environments.variants import Tools
from episodes.doors.mcp.rpc import Id
from episodes.doors.mcp.sessions import Session
from episodes.gateway import Gateway
from episodes.live import LiveEpisode
from episodes.models import Episode, Step
from episodes.shapes import Action, Call, Message, Transition
from episodes.showing import trajectories
from episodes.starting.seats import IdUsed
from episodes.starting.tickets import Ticket
from rollyard import HubError

MOST_WITHDRAWN = 10_000


class Stored(NamedTuple):
    """An episode that this gateway no longer holds."""

    record: Episode
    tools: Tools
    messages: list[Message]


Play = LiveEpisode | Stored


class Plays:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._turns: WeakValueDictionary[tuple[int, UUID], asyncio.Lock] = WeakValueDictionary()
        # The tokens of each episode's steps, so that a new request costs no query.
        self._tokens: WeakKeyDictionary[LiveEpisode, set[str]] = WeakKeyDictionary()
        self._withdrawn: OrderedDict[tuple[UUID, Id | None], None] = OrderedDict()

    def turn(self, session: Session) -> asyncio.Lock:
        """Held by whatever may start or step the episode, so a retry waits for its original."""
        return self._turns.setdefault((session.user.id, session.episode_id), asyncio.Lock())

    async def locate(self, session: Session, forwarded: bool) -> None:
        """Return if the session is this gateway's to serve."""
        id = session.episode_id
        if not (self._gateway.holds(id) or (session.user.id, id) in self._turns):
            await self._gateway.router.locate(id, forwarded, session.wish)

    def touch(self, session: Session) -> LiveEpisode | None:
        return self._gateway.find(session.episode_id, session.user)

    async def find(self, session: Session) -> Play | None:
        live = self.touch(session)
        if live and live not in self._tokens:
            async with live.lock:  # After a restart, its last step may still be on its way.
                self._tokens.setdefault(live, await asyncio.to_thread(_tokens, live.record.id))
        play: Play | None = live
        if play is None:
            play = await asyncio.to_thread(_stored, session)
        if play and session.address.options.episode:
            session.address.check_fits(play.record)
        return play

    async def ticket(self, session: Session) -> Ticket:
        user, address = session.user, session.address
        playable, ciphertexts = await self._gateway.playables.find(user, session.release_name)
        variant, task = address.choose(playable)
        return Ticket(
            id=session.episode_id,
            player=user,
            key=session.key,
            door=Episode.Door.MCP,
            playable=playable,
            ciphertexts=ciphertexts,
            variant=variant,
            task=task,
            seed=address.options.seed,
            model=address.options.model,
            config=address.config,
            world=address.options.world,
        )

    async def start(self, session: Session) -> LiveEpisode:
        try:
            live = await self._gateway.start(await self.ticket(session))
        except IdUsed:
            detail = f"The id {session.episode_id} is taken."
            raise HubError(409, "id_used", detail, "Give each episode a new UUID.") from None
        self._tokens[live] = set()
        return live

    async def taken(self, play: Play, token: str) -> Transition | None:
        """The step that a request with this token took, if there was one."""
        if isinstance(play, LiveEpisode) and token not in self._tokens[play]:
            return None
        steps = Step.objects.filter(episode=play.record.id, resume_token=token)
        step = await asyncio.to_thread(steps.first)
        return step.transition if step else None

    async def step(self, live: LiveEpisode, call: Call, token: str) -> Transition:
        self._tokens[live].add(token)
        return await live.step(Action(None, [call]), None, token)

    async def graded(self, play: Play) -> Episode:
        """A group's member does not wait, since its client may have the others yet to play."""
        if not play.record.group:
            await self._gateway.grader.wait_for(play.record)
        return play.record

    async def close(self, session: Session) -> None:
        """An episode that the address names is not the session's to end."""
        self.withdraw(session)
        if session.address.options.episode:
            return
        if not self.touch(session):
            async with self.turn(session):  # It may be starting.
                pass
        if live := self.touch(session):
            await live.hang_up()

    def withdraw(self, session: Session, request_id: Id | None = None) -> None:
        """Note that the client has cancelled a request, or deleted the whole session."""
        self._withdrawn[session.id, request_id] = None
        if len(self._withdrawn) > MOST_WITHDRAWN:
            self._withdrawn.popitem(last=False)

    def is_withdrawn(self, session: Session, request_id: Id | None = None) -> bool:
        return (session.id, None) in self._withdrawn or (session.id, request_id) in self._withdrawn


def _tokens(id: UUID) -> set[str]:
    return set(Step.objects.filter(episode=id).values_list("resume_token", flat=True))


def _stored(session: Session) -> Stored | None:
    played = Episode.objects.played_by(session.user).filter(id=session.episode_id)
    if (record := played.for_display().select_related("opening").first()) is None:
        return None
    messages = msgspec.convert(trajectories.opening(record).messages or [], list[Message])
    return Stored(record, trajectories.current_tools(record), messages)
