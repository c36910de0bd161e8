"""A ready release as a gateway holds it: its tasks, and processes to play them in."""

import asyncio
import contextlib
import functools
import hashlib
import os
import uuid
from collections.abc import Awaitable, Callable

import msgspec
from django.conf import settings

from environments import answers, lookup, taskfiles
from environments.builds import hosting
from environments.copies import fetching
from environments.models import Release
from environments.taskfiles import TaskFile
from environments.variants import Split, Variant
from episodes import outages, runners
from episodes.runners import Faulted
from episodes.secrecy import discreet
from episodes.shapes import Fault, Json, Task
from episodes.starting import served
from episodes.storing import transfers
from rollyard import HubError
from sandboxes.forks import Fork, Forks, LoadFailed
from sandboxes.processes import SandboxFailed
from sandboxes.runner.formats.ors.loading import LIBRARIES
from sandboxes.specs import Spec

MOST_MADE_AT_ONCE = 10_000
MOST_EXAMINED_AT_ONCE = 32
MOST_VERIFIED_AT_ONCE = max(8, 2 * (os.cpu_count() or 1))
MOST_GRADED_AT_ONCE = 512
AUDITED_IDLE_SECONDS = 60

# Gives a process files of its own, before the author's code is imported.
Furnish = Callable[[Fork], Awaitable[None]] | None


async def fetch_tasks(release: Release) -> None:
    """Comes before a `Playable`, which would otherwise wait for storage on the event loop."""
    if not fetching.has_task_file(release):
        await transfers.run(fetching.task_file, release)


class Playable:
    def __init__(
        self, release: Release, forks: Forks, hash_seed: int = 0, *, is_brief: bool = False
    ) -> None:
        self.release = release
        self._is_brief = is_brief or bool(hash_seed)  # No player will want its templates later.
        self._hash_seed = hash_seed  # Any but 0 is an audit's, and has templates of its own.
        self._rules = release.manifest.tasks
        self.forks = forks
        # For each release, so that one whose tools all hang holds up no other's faults.
        self.examinations = asyncio.Semaphore(MOST_EXAMINED_AT_ONCE)
        self.verifications = asyncio.Semaphore(MOST_VERIFIED_AT_ONCE)
        self.gradings = asyncio.Semaphore(MOST_GRADED_AT_ONCE)
        self.plan = release.manifest.verifier.plan
        framework = release.manifest.framework
        self.settles = bool(framework and framework.settles)
        self._import_watch: asyncio.Task[str | None] | None = None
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

    async def fork(
        self, name: str, variables: dict[str, str], furnish: Furnish = None, *, watch: bool = False
    ) -> Fork:
        """A process that is ready to start an episode. Raises `Faulted`."""
        try:
            return await self._fork(name, variables, furnish, watch)
        except _TemplateWentAway:  # An idle one may stop just as it is asked.
            return await self._fork(name, variables, furnish, watch)

    async def fork_verifier(self, name: str, *, with_files: bool) -> Fork:
        """A process that is ready to score an episode. Raises `Faulted`."""
        template = self._verifiers[with_files]
        try:
            return await self._woken(name, template, {})
        except _TemplateWentAway:
            return await self._woken(name, template, {})

    @property
    def is_warm(self) -> bool:
        return self.forks.is_warm(self._usual[0])

    async def prewarm(self) -> None:
        """Raises `HubError` in an outage. A release that does not load is for an episode to say."""
        with contextlib.suppress(SandboxFailed):
            await self.forks.prewarm(*self._usual)

    async def unseeded_at_import(self) -> str | None:
        """What the author's import uses that would come out otherwise in another template."""
        if self.release.manifest.format == "table":
            return None
        if self._import_watch is None:
            self._import_watch = asyncio.create_task(self._watch_import())
        try:
            return await asyncio.shield(self._import_watch)
        except Exception:
            self._import_watch = None
            raise

    async def _watch_import(self) -> str | None:
        name = uuid.uuid4().hex
        with self.forks.holding(name):
            fork = await self._bare_fork(name, self._cold)
            try:
                wake = {"op": "wake", "variables": {}, "watch": True}
                await runners.ask(fork, wake, 4 * settings.LOAD_SECONDS)
                stop = {"op": "stop_watching"}
                return (await runners.ask(fork, stop, settings.LOAD_SECONDS)).unseeded
            finally:
                await self.forks.end(fork)

    async def _bare_fork(self, name: str, template: tuple[str, Spec]) -> Fork:
        try:
            return await self.forks.start(*template, name)
        except LoadFailed as failure:
            detail = f"The release did not load: {str(failure).splitlines()[-1]}"
            raise Faulted(Fault("environment", "bad_reset", detail, False, str(failure))) from None
        except (SandboxFailed, OSError) as failure:
            raise Faulted(Fault("sandbox", "crash", str(failure))) from None
        except outages.ERRORS:
            raise outages.database_away() from None

    async def _fork(
        self, name: str, variables: dict[str, str], furnish: Furnish, watch: bool
    ) -> Fork:
        # Code reads its variables and files at import, so an episode with its own imports afresh.
        if variables or self.release.unforkable:
            template = self._cold
        else:
            template = self._sdk_only if furnish else self._warm
        return await self._woken(name, template, variables, furnish, watch)

    async def _woken(
        self,
        name: str,
        template: tuple[str, Spec],
        variables: dict[str, str],
        furnish: Furnish = None,
        watch: bool = False,
    ) -> Fork:
        fork = await self._bare_fork(name, template)
        try:
            if furnish:
                await furnish(fork)
            request = {"op": "wake", "variables": variables, "watch": watch}
            await runners.ask(fork, request, settings.LOAD_SECONDS)
        except Faulted as faulted:
            await self.forks.end(fork)
            raise faulted if fork.link.is_open else _TemplateWentAway(faulted.fault) from None
        except HubError:
            await self.forks.end(fork)
            raise
        return fork

    @property
    def _usual(self) -> tuple[str, Spec]:
        if self.release.unforkable:
            return self._cold
        return self._sdk_only if self.release.manifest.state.persist else self._warm

    @functools.cached_property
    def _warm(self) -> tuple[str, Spec]:
        return self._template(hosting.sandbox(self.release))

    @functools.cached_property
    def _cold(self) -> tuple[str, Spec]:
        return self._template(hosting.sandbox(self.release, preload=False))

    @functools.cached_property
    def _sdk_only(self) -> tuple[str, Spec]:
        return _keyed(hosting.sandbox(self.release, preload=False, libraries=LIBRARIES))

    @functools.cached_property
    def _verifiers(self) -> dict[bool, tuple[str, Spec]]:
        """Without the release's files, and with them."""
        return {
            has: _keyed(hosting.verifier(self.release, with_files=has)) for has in (False, True)
        }

    def _template(self, spec: Spec) -> tuple[str, Spec]:
        if self._hash_seed:
            spec.variables["PYTHONHASHSEED"] = str(self._hash_seed)
        if self._is_brief:
            spec.orders.idle_seconds = min(spec.orders.idle_seconds, AUDITED_IDLE_SECONDS)
        return _keyed(spec)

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


class _TemplateWentAway(Faulted):
    pass


def _keyed(spec: Spec) -> tuple[str, Spec]:
    return hashlib.sha256(msgspec.json.encode(spec)).hexdigest()[:16], spec
