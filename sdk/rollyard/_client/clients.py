"""Everything that can be asked of a hub."""

import os
import time
import weakref
from typing import Self, Unpack
from urllib.parse import quote
from uuid import UUID

import msgspec

from rollyard import _credentials
from rollyard._client import catalogue, curricula, groups, recordings, seats
from rollyard._client.connection import Connection, Json
from rollyard._client.curricula import AsyncCurriculum
from rollyard._client.episodes import AsyncEpisode
from rollyard._client.groups import AsyncGroup
from rollyard._client.recordings import AsyncRecording
from rollyard._environments import Reference
from rollyard.types import (
    CurriculumOptions,
    GroupRecord,
    Record,
    RecordingOptions,
    Replay,
    Rewards,
    Sequence,
    StartOptions,
    Step,
    Task,
)

RETRY_SECONDS = 300
# A start may wait for its sandbox, and a replay takes as long as its episode's steps did.
START_SECONDS = 600
REPLAY_SECONDS = 3600


class AsyncClient:
    """A hub, found as the command line finds it unless `url` and `token` are given.

    A request that fails for a passing reason is sent again for up to `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        self._connection = Connection(_credentials.find(url, token), retry_seconds)
        self._episodes = weakref.WeakSet[AsyncEpisode]()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Fail the episodes that still run, which frees their places on the hub."""
        await groups.fail_all(self._episodes, "It was still running when its client was closed.")

    async def splits(self, environment: str, *, variant: str | None = None) -> dict[str, int]:
        """How many tasks each split has."""
        return await catalogue.splits(self._connection, environment, variant)

    async def tasks(
        self,
        environment: str,
        split: str,
        *,
        variant: str | None = None,
        start: int = 0,
        limit: int | None = None,
    ) -> list[Task]:
        """The flagged ones too, so that each keeps its place. `indexes` leaves them out."""
        return await catalogue.tasks(self._connection, environment, split, variant, start, limit)

    async def indexes(
        self, environment: str, split: str, *, variant: str | None = None, limit: int | None = None
    ) -> list[int]:
        """What to train on: those of a split's first `limit` tasks that are not flagged."""
        return await catalogue.indexes(self._connection, environment, split, variant, limit)

    async def start(
        self, environment: str, split: str, index: int, **options: Unpack[StartOptions]
    ) -> AsyncEpisode:
        """A reset that fails does not raise: the episode is `done`, with no reward."""
        task = {"environment": environment, "split": split, "index": index}
        return self._hold(await self._create("episodes", {**task, **options}))

    async def start_group(
        self, environment: str, split: str, index: int, size: int, **options: Unpack[StartOptions]
    ) -> AsyncGroup:
        """`size` episodes on the same task and seed."""
        task = {"environment": environment, "split": split, "index": index}
        return await self._start_group({**task, "size": size, **options})

    async def create_curriculum(
        self, batch_size: int, *, wait: float | None = None, **options: Unpack[CurriculumOptions]
    ) -> AsyncCurriculum:
        """Of hosted `environments` or outside `tasks`. It waits as `curriculum` does."""
        wanted = {"batch_size": batch_size, **options}
        made = await self._connection.post_once("curricula", wanted, seconds=START_SECONDS)
        return await self.curriculum(made["id"], wait=wait)

    async def curriculum(self, id: str, *, wait: float | None = None) -> AsyncCurriculum:
        """Once it is ready, or after `wait` seconds. Raises if it could not be prepared."""
        found = AsyncCurriculum(self._connection, _checked(id, "a curriculum"), self._start_group)
        await curricula.wait_until_ready(found, wait)
        return found

    async def branch(
        self, id: str, steps: int, *, secrets: dict[str, str] | None = None, model: str = ""
    ) -> AsyncEpisode:
        """A new episode that goes on from the first `steps` steps of another."""
        wanted = {"steps": steps, "secrets": secrets or {}} | ({"model": model} if model else {})
        route = f"{_episode(id)}/branch"
        return self._hold(await self._create("episodes", wanted, route, REPLAY_SECONDS))

    async def start_recording(
        self, model: str, **options: Unpack[RecordingOptions]
    ) -> AsyncRecording:
        """Give its `base_url` and `api_key` to an OpenAI or an Anthropic client."""
        # Sent twice, this leaves an empty recording whose key nobody has.
        wanted = {"model": model, **options}
        opened = await self._connection.post("recordings", wanted, seconds=START_SECONDS)
        return AsyncRecording(self._connection, opened)

    async def replay(self, id: str, *, secrets: dict[str, str] | None = None) -> Replay:
        """Run an episode again from its seed and actions, and find the first difference."""
        route, wanted = f"{_episode(id)}/replay", {"secrets": secrets or {}}
        replayed = await self._connection.post(route, wanted, seconds=REPLAY_SECONDS)
        return msgspec.convert(replayed, Replay)

    async def read(self, id: str) -> Record:
        return msgspec.convert(await self._connection.get(_episode(id)), Record)

    async def read_group(
        self, id: str, *, wait: float | None = None, include_flagged: bool = False
    ) -> GroupRecord:
        """As the hub has it. A group's own `read` also knows what failed on this side."""
        return await groups.read(self._connection, _checked(id), wait, include_flagged)

    async def trajectory(self, id: str) -> list[Step]:
        pages = self._connection.pages(f"{_episode(id)}/steps")
        return msgspec.convert([s async for page in pages for s in page["results"]], list[Step])

    async def rewards(self, id: str) -> Rewards:
        """An episode's reward, by step and by component."""
        pages = [page async for page in self._connection.pages(f"{_episode(id)}/reward")]
        last = pages[-1]  # Its steps may have expired between two pages.
        by_step = [step["reward"] for page in pages for step in page["steps"] or ()]
        parts = {"by_step": None if last["steps"] is None else by_step}
        return msgspec.convert(last | parts, Rewards)

    async def sequences(self, id: str) -> list[Sequence]:
        """A recording's. Train only on those whose `left_out` is None."""
        return await recordings.sequences(self._connection, _checked(id))

    async def reset_world(self, environment: str, world: str) -> None:
        """Empty the files that its episodes have kept."""
        route = Reference.parse(environment)._replace(version="").route
        await self._connection.post(f"{route}/worlds/{quote(world, safe='')}/reset")

    async def _create(
        self, kind: str, wanted: Json, route: str = "", seconds: float = START_SECONDS
    ) -> Json:
        """Under an id chosen here, so that sending the request again makes nothing twice."""
        id = _checked(wanted["id"]) if wanted.get("id") else _new_id()
        with seats.closed_if_interrupted(self._connection, f"{kind}/{id}"):
            return await self._connection.post(route or kind, wanted | {"id": id}, seconds=seconds)

    async def _start_group(self, wanted: Json) -> AsyncGroup:
        started = await self._create("groups", wanted)
        episodes = [self._hold(episode) for episode in started["episodes"]]
        return AsyncGroup(self._connection, started["id"], episodes)

    def _hold(self, started: Json) -> AsyncEpisode:
        self._episodes.add(episode := AsyncEpisode(self._connection, started))
        return episode


def _new_id() -> str:
    """Ordered by time, which keeps the hub's indexes compact."""
    return str(UUID(bytes=(time.time_ns() // 1_000_000).to_bytes(6) + os.urandom(10)))


def _episode(id: str) -> str:
    return f"episodes/{_checked(id)}"


def _checked(id: str, of: str = "an episode, a group or a recording") -> str:
    try:
        return str(UUID(str(id)))
    except ValueError:
        raise ValueError(f"{id!r} is not the id of {of}.") from None
