"""Many tasks at once, for the checks that read them and need not play them."""

import asyncio
import time

from audits.findings import Place
from audits.lab import Lab
from environments import taskfiles
from environments.copies import fetching
from environments.variants import Split
from episodes.gateway import new_id
from episodes.shapes import Json

# Tasks that have to be made may take a while each, so they come in batches until time is up.
MOST_MADE, QUICK_MADE, FIRST_BATCH = 200, 24, 6
SECONDS, QUICK_SECONDS = 5, 1


async def tasks(lab: Lab, most: int) -> dict[Place, Json]:
    """The first so many of each split, with their private fields."""
    return {
        Place(split.name, position): task
        for split in lab.variant.splits
        for position, task in enumerate(await _of(lab, split, min(most, split.count)))
    }


async def _of(lab: Lab, split: Split, count: int) -> list[Json]:
    if not split.made:
        path = fetching.task_file(lab.playable.release)
        return await asyncio.to_thread(
            taskfiles.read, path, lab.variant.name, split.name, range(count)
        )
    most, made = min(count, QUICK_MADE if lab.scope.quick else MOST_MADE), list[Json]()
    deadline = time.monotonic() + (QUICK_SECONDS if lab.scope.quick else SECONDS)
    while len(made) < most and time.monotonic() < deadline:
        batch = range(len(made), min(most, max(FIRST_BATCH, 2 * len(made))))
        async with lab.room():
            made += await lab.playable.make(lab.variant, split.name, batch, new_id().hex)
    return made
