"""Starting episodes and groups, once, however often a request with an `id` is sent."""

import asyncio
import contextlib
import dataclasses
import hashlib
from collections.abc import AsyncIterator, Callable
from uuid import UUID

from django.conf import settings
from django.utils.module_loading import import_string
from msgspec import structs

from accounts.models import User
from environments import lookup
from environments.variants import Tools
from episodes.doors.rest.requests import NewEpisode, NewGroup
from episodes.doors.rest.visits import Visit
from episodes.gateway import new_id
from episodes.models import Episode, Opening
from episodes.peers.routing import wish_for
from episodes.shapes import Json
from episodes.showing import representations, trajectories
from episodes.starting.seats import IdUsed
from episodes.starting.tickets import Ticket
from rollyard import HubError

_under_way: dict[UUID, asyncio.Event] = {}


async def episode(visit: Visit) -> Json:
    wanted = await visit.exchange.read(NewEpisode)
    await visit.place(wish_for(wanted.environment, visit.user), wanted.id)
    (started,) = await start(visit, [await _ticket(visit, wanted)], repeatable=bool(wanted.id))
    return started


async def group(visit: Visit) -> Json:
    wanted = await visit.exchange.read(NewGroup)
    wish = wish_for(wanted.environment, visit.user, wanted.size)
    await visit.place(wish, wanted.id and _member_id(wanted.id, 0))
    first = await _ticket(visit, await _enrolled(visit, wanted) if wanted.curriculum else wanted)
    tickets = [
        dataclasses.replace(first, id=_member_id(first.id, number), group=first.id)
        for number in range(wanted.size)
    ]
    episodes = await start(visit, tickets, repeatable=bool(wanted.id))
    return {"id": str(first.id), "page": f"/groups/{first.id}/", "episodes": episodes}


async def start(visit: Visit, tickets: list[Ticket], *, repeatable: bool) -> list[Json]:
    async with _one_at_a_time(tickets[0].id):
        if repeatable and (earlier := await asyncio.to_thread(_started_before, tickets)):
            for ticket in tickets:
                visit.found(ticket.id)
            return earlier
        try:
            episodes = await visit.gateway.start_together(tickets)
        except IdUsed:
            raise _id_used() from None
    return [_opened(each.record, each.opening, each.tools) for each in episodes]


async def _enrolled(visit: Visit, wanted: NewGroup) -> NewGroup:
    enrol: Callable[[User, NewGroup], NewGroup] = import_string(settings.GROUP_ENROLLER)
    named = structs.replace(wanted, id=wanted.id or new_id())
    return await asyncio.to_thread(enrol, visit.user, named)


async def _ticket(visit: Visit, wanted: NewEpisode) -> Ticket:
    playable, ciphertexts = await visit.gateway.playables.find(visit.user, wanted.environment)
    variant = lookup.find_variant(playable.release, wanted.variant)
    return Ticket(
        id=wanted.id or new_id(),
        player=visit.user,
        key=visit.exchange.key,
        door=Episode.Door.REST,
        playable=playable,
        ciphertexts=ciphertexts,
        variant=variant,
        task=playable.task(variant, wanted.split, wanted.index),
        seed=wanted.seed,
        model=wanted.model,
        secrets=wanted.secrets,
        config=wanted.config,
        world=wanted.world,
    )


def _member_id(group: UUID, number: int) -> UUID:
    """With the group's time in front and the number last, so that members sort in order."""
    middle = hashlib.sha256(group.bytes).digest()[:8]
    return UUID(bytes=group.bytes[:6] + middle + number.to_bytes(2))


@contextlib.asynccontextmanager
async def _one_at_a_time(id: UUID) -> AsyncIterator[None]:
    while earlier := _under_way.get(id):
        await earlier.wait()
    _under_way[id] = asyncio.Event()
    try:
        yield
    finally:
        _under_way.pop(id).set()


def _started_before(tickets: list[Ticket]) -> list[Json]:
    first = tickets[0]
    if not Episode.objects.filter(id=first.id).exists():
        return []
    own = Episode.objects.played_by(first.player).for_display().select_related("opening")
    named = own.filter(group=first.group) if first.group else own.filter(id=first.id)
    records = list(named.order_by("id"))
    if len(records) != len(tickets) or not first.asks_for(records[0]):
        raise _id_used()
    return [_opened(each, trajectories.opening(each), _tools_at_start(each)) for each in records]


def _tools_at_start(record: Episode) -> Tools:
    kept = record.steps.filter(seq__lt=record.branched_at or 0, tools__isnull=False)
    changed = kept.order_by("-seq").first()
    return (changed and changed.transition.tools) or trajectories.opening_tools(record)


def _opened(record: Episode, opening: Opening, tools: Tools) -> Json:
    return {
        **representations.episode(record),
        "messages": opening.messages or [],
        "tools": tools.tools,
        "terminal_tool": tools.terminal_tool,
        "idle_timeout": record.idle_timeout,
    }


def _id_used() -> HubError:
    hint = "A retry must repeat the request exactly. Anything else needs a new `id`."
    return HubError(409, "id_used", "This `id` was used for another request.", hint)
