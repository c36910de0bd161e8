"""The REST routes that play an episode. Django serves those that read one."""

import asyncio
import re
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import Meta, Struct

from accounts import access
from accounts.models import Scope, User
from environments import lookup, masking
from episodes import representations
from episodes.admitting import Ticket
from episodes.doors.http import Exchange
from episodes.gateway import Gateway, new_id
from episodes.live import Ended, OutOfOrder
from episodes.models import Episode, Status
from episodes.shapes import Action, Call, Json, ModelName
from rollyard import HubError

BELOW_AN_EPISODE = ("steps", "close")
PATH = re.compile(f"/api/v1/episodes(?:/([^/]+)/({'|'.join(BELOW_AN_EPISODE)}))?/?")


class NewEpisode(Struct, forbid_unknown_fields=True):
    environment: str
    split: str
    index: int
    variant: str | None = None
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    secrets: dict[str, str] = {}
    model: ModelName = ""


class NewStep(Struct, forbid_unknown_fields=True):
    seq: Annotated[int, Meta(ge=0, le=2**31 - 1)]
    text: str | None = None
    calls: Annotated[list[Call], Meta(max_length=256)] = []
    tool: Annotated[str, Meta(max_length=1000)] | None = None
    input: Json | None = None

    def __post_init__(self) -> None:
        if self.tool is not None and self.calls:
            raise ValueError("Give `calls`, or `tool` as short for one call, but not both")
        if self.tool is None and self.input is not None:
            raise ValueError("`input` needs a `tool`")
        if self.tool is None and self.text is None and not self.calls:
            raise ValueError("A step needs `text`, `calls` or a `tool`")

    @property
    def action(self) -> Action:
        calls = self.calls if self.tool is None else [Call(self.tool, self.input or {})]
        return Action(self.text, calls)


class RestDoor:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    @staticmethod
    def serves(exchange: Exchange) -> bool:
        return exchange.method == "POST" and PATH.fullmatch(exchange.path) is not None

    async def __call__(self, exchange: Exchange) -> None:
        user = await self.gateway.callers.identify(exchange.key)
        access.require_scope(user, Scope.PLAY)
        match = PATH.fullmatch(exchange.path)
        assert match
        if match[2] == "steps":
            await exchange.reply(await self.step(user, _id(match[1]), await exchange.read(NewStep)))
        elif match[2] == "close":
            await exchange.reply(await self.close(user, _id(match[1])))
        else:
            wanted = await exchange.read(NewEpisode)
            await exchange.reply(await self.create(user, exchange.key, wanted), 201)

    async def create(self, user: User, key: str, wanted: NewEpisode) -> Json:
        playable, ciphertexts = await self.gateway.playables.find(user, wanted.environment)
        variant = lookup.find_variant(playable.release, wanted.variant)
        task = playable.task(variant, wanted.split, wanted.index)
        door = Episode.Door.REST
        chosen = wanted.seed, wanted.model, wanted.secrets
        episode = await self.gateway.start(
            Ticket(new_id(), user, key, door, playable, ciphertexts, variant, task, *chosen)
        )
        return {
            **representations.episode(episode.record),
            "messages": episode.prompts.get("messages", []),
            "tools": episode.tools.tools,
            "terminal_tool": episode.tools.terminal_tool,
        }

    async def step(self, user: User, id: UUID, wanted: NewStep) -> Json:
        if episode := self.gateway.find(id, user):
            try:
                done = await episode.step(wanted.action, wanted.seq)
            except (Ended, OutOfOrder):
                if wanted.seq >= episode.record.step_count:
                    raise
            else:
                return representations.step(done, episode.record)
        return await asyncio.to_thread(_stored_reply, user, id, wanted)

    async def close(self, user: User, id: UUID) -> Json:
        if episode := self.gateway.find(id, user):
            await episode.close()
            return representations.episode(episode.record)
        return representations.episode(await asyncio.to_thread(_stored, user, id))


def _stored_reply(user: User, id: UUID, wanted: NewStep) -> Json:
    """Answer a retry from the trajectory. The step is never run again."""
    record = _stored(user, id)
    step = record.steps.filter(seq=wanted.seq).first()
    if step is None:
        raise _elsewhere() if record.status == Status.RUNNING else Ended(record)
    taken, sent = _canonical(step.action), _canonical(msgspec.to_builtins(wanted.action))
    if not masking.could_be(taken, sent):
        detail = f"Step {wanted.seq} was taken already, with another action."
        raise HubError(409, "seq_used", detail, "A retry must repeat the request exactly.")
    return representations.step(step.transition, record)


def _stored(user: User, id: UUID) -> Episode:
    if record := Episode.objects.played_by(user).for_display().filter(id=id).first():
        return record
    raise _not_found(str(id))


def _canonical(action: Json) -> str:
    return msgspec.json.encode(action, order="sorted").decode()


def _id(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise _not_found(text[:100]) from None


def _not_found(id: str) -> HubError:
    return HubError(404, "not_found", f"You have no episode {id}.")


def _elsewhere() -> HubError:
    return HubError(503, "not_here", "Another gateway holds this episode.", "Try again.")
