"""The ORS routes that describe an environment. Its build answered them, so no sandbox starts."""

import asyncio
from collections.abc import AsyncIterator

import msgspec

import rollyard
from environments import lookup
from environments.models import Environment
from environments.variants import Split
from episodes.doors.ors.requests import OfRange, OfSplit, OfTask
from episodes.doors.ors.visits import Subject, Visit
from rollyard import HubError

TASKS_A_PART = 500


async def version(visit: Visit) -> object:
    if visit.target() is None:
        return {"version": rollyard.__version__, "build_sha": None}
    playable, variant, *_ = await visit.subject()
    return {"version": variant.sdk_version, "build_sha": playable.release.digest}


async def list_environments(visit: Visit) -> object:
    if visit.target():
        return [variant.name for variant in (await visit.subject()).playable.release.variants]
    ready = Environment.objects.visible_to(visit.user).filter(latest__isnull=False)
    names = ready.order_by("owner__name", "name").values_list("owner__name", "name")
    return await asyncio.to_thread(lambda: ["/".join(name) for name in names])


async def tools(visit: Visit) -> object:
    return (await visit.subject()).variant.tools


async def splits(visit: Visit) -> object:
    variant = (await visit.subject()).variant
    return [{"name": split.name, "type": split.type} for split in variant.splits]


async def num_tasks(visit: Visit) -> object:
    wanted = await visit.exchange.read(OfSplit)
    return {"num_tasks": lookup.find_split((await visit.subject()).variant, wanted.split).count}


async def tasks(visit: Visit) -> None:
    wanted = await visit.exchange.read(OfSplit)
    subject = await visit.subject()
    split = lookup.find_split(subject.variant, wanted.split)
    if not split.listed:
        detail = "This environment makes its tasks by index. Use num_tasks and get_task instead."
        raise HubError(400, "index_only", detail)
    await visit.exchange.reply_in_parts(_listing(subject, split, range(split.count)))


async def task(visit: Visit) -> object:
    wanted = await visit.exchange.read(OfTask)
    playable, variant, env_name, _ = await visit.subject()
    split = lookup.find_split(variant, wanted.split)
    index = lookup.find_index(split, wanted.index)
    (spec,) = await playable.shown(variant, split, range(index, index + 1))
    return {"task": spec, "env_name": env_name}


async def task_range(visit: Visit) -> object:
    wanted = await visit.exchange.read(OfRange)
    playable, variant, env_name, _ = subject = await visit.subject()
    split = lookup.find_split(variant, wanted.split)
    indexes = range(split.count)[wanted.start : wanted.stop]
    if split.made:
        return {"tasks": await playable.shown(variant, split, indexes), "env_name": env_name}
    await visit.exchange.reply_in_parts(_listing(subject, split, indexes))
    return None


async def _listing(subject: Subject, split: Split, indexes: range) -> AsyncIterator[bytes]:
    yield b'{"env_name":%b,"tasks":[' % msgspec.json.encode(subject.env_name)
    for start in range(0, len(indexes), TASKS_A_PART):
        part = indexes[start : start + TASKS_A_PART]
        specs = await subject.playable.listing(subject.variant, split, part)
        yield b"," * bool(start) + msgspec.json.encode(specs)[1:-1]
    yield b"]}"
