"""The materials of a hosted release's tasks: from its task file, and else from its sandbox."""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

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

READ_AT_ONCE, MADE_AT_ONCE = 10_000, 50
# Of one split. Opening an episode takes a thousand times as long as reading its task.
MOST_OPENED = 5_000

# Takes what is being done, and the task that it has reached. It may raise to stop the work.
Report = Callable[[str, int], None]


def of_release(
    release: Release,
    variant: str,
    split: str,
    indexes: Sequence[int],
    reader: Actor,
    lease: Lease,
    report: Report,
) -> Iterator[Material]:
    """They hold nothing that `reader` may not see. The log hears of what could not be gathered."""
    if split in release.manifest.tasks.held_out:
        detail = f"The split {split!r} of {release} is held out."
        raise HubError(422, "held_out", detail, "Train on another split.")
    gathering = _Gathering(release, variant, split, reader, lease, report)
    gathering.gather(sorted(set(indexes)))
    return (gathering.found[index] for index in indexes)


class _Gathering:
    def __init__(
        self,
        release: Release,
        variant: str,
        split: str,
        reader: Actor,
        lease: Lease,
        report: Report,
    ) -> None:
        self.release, self.manifest, self._lease = release, release.manifest, lease
        self._report = report
        self.variant = lookup.find_variant(release, variant)
        self.split = lookup.find_split(self.variant, split)
        self.is_open = release.is_open_to(reader)
        self.tools = tuple(Tool(tool.name, tool.description) for tool in self.variant.tools.tools)
        has_tests = self.is_open and self.manifest.format == "harbor"
        self.tests = harbor.Tests(reader, release) if has_tests else None
        self.found: dict[int, Material] = {}
        # The tasks whose fields hold no instruction.
        self.terse: set[int] = set()

    def gather(self, indexes: list[int]) -> None:
        # Of a split that makes its tasks by index, the file has only samples.
        kept = (index for index in indexes if not self.split.made or index < self.split.samples)
        path = fetching.task_file(self.release)
        for run in _runs(kept, READ_AT_ONCE):
            self._add(run, taskfiles.read(path, self.variant.name, self.split.name, run))
        if unmade := [index for index in indexes if index not in self.found]:
            loops.run(self._make(unmade))
        if unopened := self._worth_opening(indexes):
            loops.run(self._open(unopened))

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

    def _worth_opening(self, indexes: list[int]) -> list[int]:
        # A single tool takes an answer, and has no state to speak of.
        has_state = self.is_open and self.manifest.format in labs.WITH_STATE and len(self.tools) > 1
        if not (wanted := indexes if has_state else sorted(self.terse)):
            return []
        too_many = len(wanted) > MOST_OPENED and f"It has more than {MOST_OPENED:,} tasks."
        if reason := too_many or labs.objection(self.release):
            self._note(f"No episode was opened, so tasks are compared by their fields. {reason}")
        return [] if reason else wanted

    async def _make(self, indexes: list[int]) -> None:
        async with labs.opened(self.release, self.variant) as lab:
            visit = Visit(lab, self.split.name, self._note)
            for run in _runs(indexes, MADE_AT_ONCE):
                await asyncio.to_thread(self._report, "Making", run.start)
                self._add(run, await visit.make(run))

    async def _open(self, indexes: list[int]) -> None:
        async with labs.opened(self.release, self.variant) as lab:
            visit = Visit(lab, self.split.name, self._note)
            waiting = itertools.takewhile(lambda _: not visit.has_given_up, indexes)
            await together(self._open_some(visit, waiting) for _ in range(labs.AT_ONCE))

    async def _open_some(self, visit: Visit, waiting: Iterator[int]) -> None:
        for index in waiting:
            await asyncio.to_thread(self._report, "Opening", index)
            self.found[index] = await visit.open(
                index, self.found[index], prompt=index in self.terse, inside=self.is_open
            )

    def _note(self, sentence: str) -> None:
        self._lease.log(f"{self.release}, {self.variant.name}: {sentence}")


def _runs(ascending: Iterable[int], longest: int) -> Iterator[range]:
    for _, pairs in itertools.groupby(enumerate(ascending), lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        whole = range(run[0], run[-1] + 1)
        yield from (whole[at : at + longest] for at in range(0, len(whole), longest))
