"""A ready release as a gateway holds it: its tasks, and processes to play them in."""

import asyncio
import os
import uuid

from environments import answers, lookup, taskfiles
from environments.copies import fetching
from environments.models import Release
from environments.taskfiles import TaskFile
from environments.variants import Split, Variant
from episodes import runners
from episodes.runners import Faulted
from episodes.secrecy import discreet
from episodes.shapes import Json, Task
from episodes.starting import served
from episodes.starting.forking import Forker
from episodes.storing import transfers
from rollyard import HubError
from sandboxes.forks import Forks

MOST_MADE_AT_ONCE = 10_000
MOST_EXAMINED_AT_ONCE = 32
MOST_VERIFIED_AT_ONCE = max(8, 2 * (os.cpu_count() or 1))
MOST_GRADED_AT_ONCE = 512


async def fetch_tasks(release: Release) -> None:
    """Comes before a `Playable`, which would otherwise wait for storage on the event loop."""
    if not fetching.has_task_file(release):
        await transfers.run(fetching.task_file, release)


class Playable(Forker):
    def __init__(
        self, release: Release, forks: Forks, hash_seed: int = 0, *, is_brief: bool = False
    ) -> None:
        super().__init__(release, forks, hash_seed, is_brief)
        self._rules = release.manifest.tasks
        # For each release, so that one whose tools all hang holds up no other's faults.
        self.examinations = asyncio.Semaphore(MOST_EXAMINED_AT_ONCE)
        self.verifications = asyncio.Semaphore(MOST_VERIFIED_AT_ONCE)
        self.gradings = asyncio.Semaphore(MOST_GRADED_AT_ONCE)
        self.plan = release.manifest.verifier.plan
        framework = release.manifest.framework
        self.settles = bool(framework and framework.settles)
        self._path = fetching.task_file(release)
        self._file = TaskFile(self._path)

    def task(self, variant: Variant, split_name: str, index: int) -> Task:
        split = lookup.find_split(variant, split_name)
        index = lookup.find_index(split, index)
        if split.made:
            return Task(None, split.name, index)
        (spec,) = self._file.read(variant.name, split.name, range(index, index + 1))
        return Task(spec, split.name, index)

    async def shown(self, variant: Variant, split: Split, indexes: range) -> list[Json]:
        """The tasks at these indexes, as players see them."""
        if not split.made:
            return await self.listing(variant, split, indexes)
        if len(indexes) > MOST_MADE_AT_ONCE:
            detail = (
                f"This split makes its tasks by index, {MOST_MADE_AT_ONCE:,} at a time at most."
            )
            raise HubError(400, "index_only", detail, "Give a start and a stop.")
        if split.name in self._rules.held_out:
            return [answers.handle(split.name, index) for index in indexes]
        return await self._made(variant, split, indexes)

    async def listing(self, variant: Variant, split: Split, indexes: range) -> list[Json]:
        """The split's own list, which may say less than a task that is made by index."""
        if split.name in self._rules.held_out:
            return [answers.handle(split.name, index) for index in indexes]
        if len(indexes) <= 100:
            specs = self._file.read(variant.name, split.name, indexes)
        else:
            place = variant.name, split.name, indexes
            specs = await asyncio.to_thread(taskfiles.read, self._path, *place)
        return self._listed(split, indexes, specs)

    async def recognise(self, variant: Variant, spec: Json) -> Task:
        """The task that a client handed back. One that it altered is custom, and gets no answer.

        Private fields are never compared, or `custom` would say whether a guess was right.
        """
        if (place := answers.place_of(spec)) and await self._is_shown_as(variant, *place, spec):
            return self.task(variant, *place)
        if place or self._rules.private:
            own = {name: value for name, value in spec.items() if name != answers.HANDLE}
            return Task(own, handed_back=True)
        found = self._file.find(variant.name, spec)
        found = found or await self._served(variant, spec)
        split, index = found or ("", None)
        return Task(spec, split, index, handed_back=True)

    async def _is_shown_as(self, variant: Variant, split_name: str, index: int, spec: Json) -> bool:
        split = next((split for split in variant.splits if split.name == split_name), None)
        if split is None or index >= split.count:
            return False
        digest, one = taskfiles.digest(spec), range(index, index + 1)
        if len(spec) == 1 or await self._served(variant, spec):
            return True
        shown = self._listed(split, one, self._file.read(variant.name, split.name, one))
        if split.made and digest not in map(taskfiles.digest, shown):
            shown = await self._made(variant, split, one)
        return digest in map(taskfiles.digest, shown)

    async def _served(self, variant: Variant, spec: Json) -> tuple[str, int] | None:
        if not any(split.made for split in variant.splits):
            return None
        return await asyncio.to_thread(served.recall, self.release.id, variant.name, spec)

    def _listed(self, split: Split, indexes: range, specs: list[Json]) -> list[Json]:
        pairs = zip(indexes, specs, strict=False)
        return [answers.listed(self._rules, split.name, index, spec) for index, spec in pairs]

    async def make(
        self, variant: Variant, split: str, indexes: range, name: str, difficulty: object = None
    ) -> list[Json]:
        """Whole tasks, from a process of this name. Raises `Faulted`."""
        where = {"variant": variant.name, "split": split, "difficulty": difficulty}
        request = {"op": "tasks", **where, "start": indexes.start, "stop": indexes.stop}
        fork = await self.fork(name, {})
        try:
            seconds = self.release.manifest.harness.step_timeout
            return (await runners.ask(fork, request, seconds)).tasks
        finally:
            await self.forks.end(fork)

    async def _made(self, variant: Variant, split: Split, indexes: range) -> list[Json]:
        try:
            specs = await self.make(variant, split.name, indexes, uuid.uuid4().hex)
        except Faulted as faulted:
            cause = discreet(faulted.fault, self.release.manifest).detail
            detail = f"The environment could not make its tasks: {cause}"
            raise HubError(500, "tasks_failed", detail) from None
        specs = self._listed(split, indexes, specs)
        pairs = zip(indexes, specs, strict=True)
        await asyncio.to_thread(served.remember, self.release.id, variant.name, split.name, pairs)
        return specs
