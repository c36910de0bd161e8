"""The materials of a hosted release's tasks: from its task file, and else from its sandbox."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from accounts.models import Actor
from audits.lab.labs import together
from environments import answers, lookup, taskfiles
from environments.copies import fetching
from environments.models import Release
from episodes.shapes import Json
from jobs import loops
from jobs.leases import Lease
from rollyard import HubError
from training.curriculum import labs
from training.curriculum.features import harbor, specs
from training.curriculum.features.materials import Material, Tool
from training.curriculum.features.sandboxed import Visit
from training.curriculum.models import Source

READ_AT_ONCE, MADE_AT_ONCE = 10_000, 50
# Of one split. Opening an episode takes a thousand times as long as reading its task.
MOST_OPENED = 5_000
# Of a whole pool. The tasks that are left then are compared by their fields.
OPENING_SECONDS = 30 * 60
_TOO_LATE = "The time for opening this pool's tasks has run out."

# Takes what is being done, and the task that it has reached. It may raise to stop the work.
Report = Callable[[Source, str, int], None]


class Errand(NamedTuple):
    """What holds for all of a pool."""

    reader: Actor
    lease: Lease
    report: Report
    deadline: float

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline


def of_pool(
    sources: Sequence[Source], reader: Actor, lease: Lease, report: Report
) -> list[Material]:
    """They hold nothing that `reader` may not see. The log hears of what could not be gathered."""
    errand = Errand(reader, lease, report, time.monotonic() + OPENING_SECONDS)
    return [material for source in sources for material in _of_source(source, errand)]


def _of_source(source: Source, errand: Errand) -> list[Material]:
    errand.report(source, "Reading", 0)
    assert source.release_id
    release = Release.objects.select_related("environment__owner").get(id=source.release_id)
    if source.split in release.manifest.tasks.held_out:
        detail = f"The split {source.split!r} of {release} is held out."
        raise HubError(422, "held_out", detail, "Train on another split.")
    return _Gathering(source, release, errand).gather()


class _Gathering:
    def __init__(self, source: Source, release: Release, errand: Errand) -> None:
        self.source, self.release, self.manifest = source, release, release.manifest
        self._errand = errand
        self.variant = lookup.find_variant(release, source.variant)
        self.split = lookup.find_split(self.variant, source.split)
        self.is_open = release.is_open_to(errand.reader)
        self.tools = tuple(Tool(tool.name, tool.description) for tool in self.variant.tools.tools)
        has_tests = self.is_open and self.manifest.format == "harbor"
        self.tests = harbor.Tests(errand.reader, release) if has_tests else None
        self.found: dict[int, Material] = {}
        # The tasks whose fields hold no instruction.
        self.terse: set[int] = set()

    def gather(self) -> list[Material]:
        indexes = range(self.source.count)
        # Of a split that makes its tasks by index, the file has only samples.
        listed = indexes[: self.split.samples] if self.split.made else indexes
        path = fetching.task_file(self.release)
        for run in _runs(listed, READ_AT_ONCE):
            self._add(run, taskfiles.read(path, self.variant.name, self.split.name, run))
        if unmade := indexes[len(listed) :]:
            loops.run(self._make(unmade))
        if unopened := self._worth_opening(indexes):
            loops.run(self._open(unopened))
        return [self.found[index] for index in indexes]

    def _add(self, indexes: range, tasks: list[Json]) -> None:
        for index, spec in zip(indexes, tasks, strict=True):
            shown = answers.without_private(self.manifest.tasks, spec)
            if not (instruction := specs.instruction(self.manifest, shown)):
                self.terse.add(index)
            checks = specs.checks(self.manifest, spec) if self.is_open else []
            self.found[index] = Material(
                instruction or specs.in_brief(shown),
                (*checks, *(self.tests.of(spec) if self.tests else ())),
                tools=self.tools,
                verifier=self.manifest.verifier.kind,
            )

    def _worth_opening(self, indexes: range) -> Sequence[int]:
        # A single tool takes an answer, and has no state to speak of.
        has_state = self.is_open and self.manifest.format in labs.WITH_STATE and len(self.tools) > 1
        if not (wanted := indexes if has_state else sorted(self.terse)):
            return []
        too_many = len(wanted) > MOST_OPENED and f"It has more than {MOST_OPENED:,} tasks."
        too_late = self._errand.is_late and _TOO_LATE
        if reason := too_many or labs.objection(self.release) or too_late:
            self._note(f"No episode was opened, so tasks are compared by their fields. {reason}")
        return [] if reason else wanted

    async def _make(self, indexes: range) -> None:
        async with labs.opened(self.release, self.variant) as lab:
            visit = Visit(lab, self.split.name, self._note)
            for run in _runs(indexes, MADE_AT_ONCE):
                await asyncio.to_thread(self._errand.report, self.source, "Making", run.start)
                self._add(run, await visit.make(run))

    async def _open(self, indexes: Sequence[int]) -> None:
        async with labs.opened(self.release, self.variant) as lab:
            visit = Visit(lab, self.split.name, self._note)
            waiting = iter(indexes)
            await together(self._open_some(visit, waiting) for _ in range(labs.AT_ONCE))
        if not visit.has_given_up and (left := len(list(waiting))):
            self._note(f"{_TOO_LATE} The last {left:,} are compared by their fields.")

    async def _open_some(self, visit: Visit, waiting: Iterator[int]) -> None:
        while not (visit.has_given_up or self._errand.is_late):
            if (index := next(waiting, None)) is None:
                return
            await asyncio.to_thread(self._errand.report, self.source, "Opening", index)
            self.found[index] = await visit.open(
                index, self.found[index], prompt=index in self.terse, inside=self.is_open
            )

    def _note(self, sentence: str) -> None:
        self._errand.lease.log(f"{self.release}, {self.variant.name}: {sentence}")


def _runs(indexes: range, longest: int) -> Iterator[range]:
    return (indexes[at : at + longest] for at in range(0, len(indexes), longest))
