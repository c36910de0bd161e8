"""One variant of a release, as checks see it."""

import asyncio
import contextlib
import contextvars
import dataclasses
import functools
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from django.conf import settings
from django.utils import timezone

from audits.findings import Place, Scope
from audits.lab import actions, samples
from audits.lab.effects import Effects
from audits.lab.trials import Probe, Skipped, Trial, Unpaid
from environments.variants import Variant
from episodes.configuration import Overrides
from episodes.gateway import new_id
from episodes.models import Episode
from episodes.playables import Playable
from episodes.runners import Faulted
from episodes.shapes import Action, Json, Task
from episodes.starting import setups
from episodes.verifiers import kinds
from episodes.verifiers.base import Means

Result = TypeVar("Result")

PLAIN = Probe()
TASKS, QUICK_TASKS = 20, 6
QUICK_NICE = 10
MOST_JUDGED = 300
# Injected trouble would be taken for the release's own.
_UNTROUBLED = Overrides(tool_error_rate=0, tool_delay_rate=0)

_has_room = contextvars.ContextVar("has_room", default=False)


@dataclasses.dataclass
class Bench:
    """What the labs of one audit share."""

    scope: Scope
    means: Means
    player_id: int
    secrets: dict[str, str]
    room: asyncio.Semaphore
    played: int = 0
    _by_hash_seed: dict[int, Playable] = dataclasses.field(default_factory=dict)

    def playable(self, hash_seed: int) -> Playable:
        usual = self.means.playable
        if hash_seed and hash_seed not in self._by_hash_seed:
            self._by_hash_seed[hash_seed] = Playable(usual.release, usual.forks, hash_seed)
        return self._by_hash_seed.get(hash_seed, usual)


class Lab:
    def __init__(self, bench: Bench, variant: Variant, successes: dict[Place, Episode]) -> None:
        self.bench, self.variant, self.successes = bench, variant, successes
        self.scope, self.means, self.playable = bench.scope, bench.means, bench.means.playable
        self.manifest = self.playable.release.manifest
        self.places = self.sample(QUICK_TASKS if self.scope.quick else TASKS)
        self.trials: list[Trial] = []  # All that have ended.
        self.memory: dict[Any, Any] = {}
        self.effects = Effects()
        self._judged = 0

    @property
    def uses_models(self) -> bool:
        return bool(self.manifest.verifier.judges or self.manifest.harness.models)

    def sample(self, count: int) -> list[Place]:
        """The same each time, and a larger one begins with a smaller one."""
        return samples.draw(self.variant.splits, list(self.successes), count)

    def seed(self, place: Place) -> int:
        if stored := self.successes.get(place):
            return stored.seed
        return zlib.crc32(str(place).encode())

    async def play(
        self, place: Place, planned: Sequence[Action] = (), probe: Probe = PLAIN
    ) -> Trial:
        """Take these steps while the episode runs, then leave. Asked again, it is not replayed."""
        if (key := (place, actions.key(planned), probe)) not in self.memory:
            self.memory[key] = await self.play_again(place, planned, probe)
        trial: Trial = self.memory[key]
        return trial

    async def play_again(
        self, place: Place, planned: Sequence[Action] = (), probe: Probe = PLAIN
    ) -> Trial:
        async def once() -> Trial:
            async with self.open(place, probe) as trial:
                await trial.follow(planned)
            return trial

        with contextlib.suppress(Faulted):  # A sandbox that was lost, or never made, gets a retry.
            trial = await once()
            if trial.steps or not trial.fault or trial.fault.source != "sandbox":
                return trial
        return await once()

    @contextlib.asynccontextmanager
    async def open(
        self,
        place: Place,
        probe: Probe = PLAIN,
        *,
        beside: Trial | None = None,
        custom: Json | None = None,
    ) -> AsyncIterator[Trial]:
        """An episode to steer step by step. It has its reward once the block is left.

        `custom` stands in for the place's task.
        Raises `Faulted` only for what is no fault of the release's.
        """
        trial = self._trial(place, probe)
        trial.host = beside
        task = Task(custom, *place) if custom else self.playable.task(self.variant, *place)
        async with self.room():
            try:
                with self.playable.forks.holding(trial.name):
                    await trial.begin(
                        setups.prepare(trial.record.id, task, self.bench.secrets, {}, {})
                    )
                    yield trial
                    await trial.leave()
            finally:
                await asyncio.shield(trial.end_process())
            if self.playable.plan and not (probe.ungraded or trial.fault):
                await self.verify([trial])
        self.trials.append(trial)

    async def verify(self, trials: Sequence[Trial]) -> None:
        """Run the manifest's verifier on trials of one task, as it is run on a group."""
        plan = self.playable.plan
        assert plan
        if plan.uses("pairwise") and len(trials) < 2:
            raise Skipped("Its verifier ranks episodes against each other, so one has no reward.")
        if plan.judges:
            self._spend(len(trials))
        task = await self.task(trials[0].place)
        verdicts = await kinds.verify(plan, [trial.attempt(task) for trial in trials], self.means)
        for trial, verdict in zip(trials, verdicts, strict=True):
            trial.accept(verdict)

    async def task(self, place: Place) -> Json:
        """With its private fields."""
        if (listed := self.playable.task(self.variant, *place).spec) is not None:
            return listed
        if (key := ("task", place)) not in self.memory:
            one = range(place.position, place.position + 1)
            async with self.room():
                made = await self.playable.make(self.variant, place.split, one, new_id().hex)
            self.memory[key] = made[0]
        task: Json = self.memory[key]
        return task

    def _trial(self, place: Place, probe: Probe) -> Trial:
        if self.manifest.harness.models and not probe.without_models:
            self._spend(1)
        config = _UNTROUBLED.applied_to(self.manifest)
        config["step_timeout"] = probe.seconds or config["step_timeout"]
        record = Episode(
            id=new_id(),
            player_id=self.bench.player_id,
            door=Episode.Door.AUDIT,
            release=self.playable.release,
            variant=self.variant.name,
            split=place.split,
            index=place.position,
            seed=self.seed(place),
            config=config,
            custom=True,
            held_out=place.split in self.manifest.tasks.held_out,
            gateway=settings.GATEWAY_NAME,
            created_at=timezone.now(),
        )
        self.bench.played += 1
        nice = QUICK_NICE if self.scope.quick else 0
        trial = Trial(record, self.bench.playable(probe.hash_seed), self.means.caller, probe, nice)
        if probe.hash_seed:
            trial.note(f"Under hash seed {probe.hash_seed}.")
        if probe.unseeded:
            trial.note("Without the hub's seeding.")
        if probe.shared:
            trial.note("In a process that episodes may share.")
        return trial

    def _spend(self, episodes: int) -> None:
        if self.scope.quick:
            raise Unpaid("The release calls a model, which only a full audit pays for.")
        self._judged += episodes
        if self._judged > MOST_JUDGED:
            raise Unpaid(
                f"An audit pays for {MOST_JUDGED} episodes that call a model. Run it alone."
            )

    @contextlib.asynccontextmanager
    async def room(self) -> AsyncIterator[None]:
        """An episode that is opened inside another has its room already."""
        if _has_room.get():
            yield
            return
        async with self.bench.room:
            _has_room.set(True)
            try:
                yield
            finally:
                _has_room.set(False)


def remembered(
    work: Callable[[Lab, Place], Awaitable[Result]],
) -> Callable[[Lab, Place], Awaitable[Result]]:
    """For what several checks want to know about a task."""

    @functools.wraps(work)
    async def recall(lab: Lab, place: Place) -> Result:
        async with lab.memory.setdefault((work, place, "turn"), asyncio.Lock()):
            if (work, place) not in lab.memory:
                lab.memory[work, place] = await work(lab, place)
        known: Result = lab.memory[work, place]
        return known

    return recall


async def together(works: Iterable[Awaitable[Result]]) -> list[Result]:
    """In order. An error in one stops the rest, and their processes, before it is raised."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
