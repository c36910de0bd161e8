"""Play a step's batch: a group for each task, and a recording for each episode."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import msgspec

from evaluations import harness
from inference.shapes import ModelFailed
from rollyard import AsyncClient, AsyncEpisode, AsyncGroup, HubError
from rollyard._client import background
from rollyard.types import (
    Batch,
    ChosenTask,
    Config,
    GroupRecord,
    ReportedGroup,
    Sequence,
    StartOptions,
)
from training.grpo.hub import Hub
from training.plans import TrainingHarness, world_name

MOST_LIVE_EPISODES = 1024


@dataclass
class Played:
    task: ChosenTask
    group: GroupRecord
    sequences: list[Sequence]
    # What broke on this side, in words. It failed its episode.
    errors: list[str]


class Player:
    """Its episodes run on the client's loop, and the caller's thread waits.

    `without_room` is called whenever a group has waited for minutes. It may raise to end the step.
    """

    def __init__(self, hub: Hub, without_room: Callable[[], None]) -> None:
        self._without_room = without_room
        self._run = hub.run
        self._client = AsyncClient()
        self._curriculum = background.wait(self._client.curriculum(hub.run.curriculum))
        self._turns = asyncio.Semaphore(max(1, MOST_LIVE_EPISODES // hub.run.plan.group_size))
        self._stateless: set[str] = set()

    def batch(self, step: int) -> Batch:
        return background.wait(self._curriculum.batch(step))

    def play(self, batch: Batch) -> list[Played]:
        """In the batch's order."""
        return background.wait(self._play_all(batch))

    def tell_curriculum(self, step: int, played: list[Played]) -> None:
        """Only now does it hear of them, and not if it has heard of this step before."""
        groups = (ReportedGroup(task=each.task.id, id=each.group.id) for each in played)
        background.wait(self._curriculum.report(step, groups))

    async def _play_all(self, batch: Batch) -> list[Played]:
        own = msgspec.structs.asdict(self._run.plan.harness)
        settings = msgspec.convert(own | batch.harness, TrainingHarness)
        plays = [asyncio.create_task(self._play_group(task, settings)) for task in batch.tasks]
        try:
            return await asyncio.gather(*plays)
        finally:
            for play in plays:
                play.cancel()
            await asyncio.wait(plays)

    async def _play_group(self, task: ChosenTask, settings: TrainingHarness) -> Played:
        """A group starts whole and needs no other's place, so a small quota only makes a queue."""
        async with self._turns, await self._start(task) as group:
            plays = (self._play(each, settings, n) for n, each in enumerate(group.episodes))
            errors = await asyncio.gather(*plays)
        record, sequences = await group.read(), await group.sequences()
        return Played(task, record, sequences, list(filter(None, errors)))

    async def _start(self, task: ChosenTask) -> AsyncGroup:
        """A quota or a full hub is waited out, for however long."""
        assert task.split is not None and task.index is not None
        release = f"{task.environment}@{task.version}"
        place = release, task.split, task.index, self._run.plan.group_size
        while True:
            try:
                return await self._client.start_group(*place, **self._options(task, release))
            except HubError as error:
                if error.code == "not_persistent":
                    self._stateless.add(release)
                elif error.status == 429:
                    self._without_room()
                else:
                    raise

    def _options(self, task: ChosenTask, release: str) -> StartOptions:
        options = StartOptions(variant=task.variant, model=self._run.model)
        options["seed"] = harness.seed_of(f"{self._run.plan.seed}/{task.step}/{task.id}")
        options["config"] = cast(Config, task.config or {})
        if release not in self._stateless:  # A group never writes its world, so this stays new.
            options["world"] = world_name(self._run.id)
        return options

    async def _play(self, episode: AsyncEpisode, settings: TrainingHarness, rollout: int) -> str:
        """The hub closes the recording with the step's report, which spares a request."""
        wanted = {"model": self._run.model, "episode": episode.id}
        chat = harness.RecordedChat(self._client, wanted | {"sampling": {"top_p": 1, "top_k": 0}})
        try:
            await harness.play(episode, chat, settings, rollout)
        except ModelFailed as failure:
            return str(failure)
        except HubError as error:
            if error.status in (0, 401, 403):  # No other episode would fare better.
                raise
            return str(error)
        return ""
