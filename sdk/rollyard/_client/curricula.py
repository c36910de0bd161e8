"""A chooser of tasks: ask it for a batch, and let it know how the batch went."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Unpack

import msgspec

from rollyard._client.connection import Connection, Json
from rollyard._client.episodes import FIRST_REST, LONGEST_REST
from rollyard._client.groups import AsyncGroup
from rollyard.errors import HubError
from rollyard.types import (
    Batch,
    ChosenTask,
    CurriculumRecord,
    ReportedGroup,
    ResultsReceipt,
    StartOptions,
)

# The first batch after a restart waits for the hub to read the pool and the history.
BATCH_SECONDS = 600


class AsyncCurriculum:
    """`AsyncClient.create_curriculum` makes it, and `AsyncClient.curriculum` finds it again."""

    def __init__(
        self, connection: Connection, id: str, start: Callable[[Json], Awaitable[AsyncGroup]]
    ) -> None:
        self._connection, self._start, self._path = connection, start, f"curricula/{id}"
        self.id = id
        self.url = f"{connection.url}/{self._path}/"

    async def read(self) -> CurriculumRecord:
        return msgspec.convert(await self._connection.get(self._path), CurriculumRecord)

    async def batch(self, step: int) -> Batch:
        """Steps are asked for in order, from 0. The same step always gives the same batch."""
        route = f"{self._path}/batches"
        found = await self._connection.post(route, {"step": step}, seconds=BATCH_SECONDS)
        tasks = [task | {"step": found["step"]} for task in found["tasks"]]
        return msgspec.convert(found | {"tasks": tasks}, Batch)

    async def report(
        self, step: int, results: Mapping[str, Sequence[float | None]] | Iterable[ReportedGroup]
    ) -> ResultsReceipt:
        """Each task's rewards by its id, with None for a failed episode. A repeat counts once."""
        if isinstance(results, Mapping):
            results = [ReportedGroup(task=id, rewards=own) for id, own in results.items()]
        body = {"step": step, "groups": list(results)}
        receipt = await self._connection.post(f"{self._path}/results", body)
        return msgspec.convert(receipt, ResultsReceipt)

    async def start_group(
        self, task: ChosenTask, size: int, **options: Unpack[StartOptions]
    ) -> AsyncGroup:
        """It has its phase's configuration, and reports itself when its episodes have ended."""
        if task.index is None:
            raise ValueError(f"{task.id!r} is not hosted here. Play it, and `report` its rewards.")
        place = {"variant": task.variant, "split": task.split, "index": task.index}
        wanted = {"environment": f"{task.environment}@{task.version}", **place, "size": size}
        return await self._start({**wanted, **options, "curriculum": self.id, "step": task.step})


async def wait_until_ready(curriculum: AsyncCurriculum, wait: float | None) -> None:
    deadline, rest = math.inf if wait is None else time.monotonic() + wait, FIRST_REST
    while (record := await curriculum.read()).status == "preparing":
        if (left := deadline - time.monotonic()) <= 0:
            return
        await asyncio.sleep(min(rest, left))
        rest = min(rest * 2, LONGEST_REST)
    if record.status == "failed":
        detail = f"The curriculum could not be prepared. {record.error}"
        raise HubError(409, "not_ready", detail, f"See {curriculum.url}")
