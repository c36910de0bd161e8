"""One job's live episodes. They run on the client's loop, and the job's thread never waits."""

import asyncio
import contextlib
import functools
import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evaluations import harness
from evaluations.models import Evaluation, Trial
from evaluations.recording import Chats
from inference.shapes import ModelFailed, Usage
from jobs.clients import JobClient
from nodes import logs
from nodes.connections import DatabaseThreads
from rollyard import AsyncEpisode, HubError
from rollyard._client import background

logger = logging.getLogger(__name__)

# A start that is cut off may leave an episode that nobody knows of yet.
STARTING_SECONDS = 2
INTERRUPTED = "Its evaluation's worker stopped playing it."


@dataclass(eq=False)
class Play:
    """A trial in one job's hands."""

    trial: Trial
    failures: int = 0
    rest: float = 0  # Before it starts.
    # The rest is of its latest attempt.
    was_started: bool = False
    was_closed: bool = False
    status: str = ""  # Of its episode, if that is stored and does not count.
    usage: Usage | None = None
    error: str = ""
    is_hopeless: bool = False  # No other trial would fare better.

    @property
    def world(self) -> str:
        return f"evaluation-{self.trial.attempt}"


class Players:
    """`add` gives them plays, which come back in `ended`, however they went."""

    def __init__(
        self, evaluation: Evaluation, client: JobClient, log: Callable[[str], None]
    ) -> None:
        self.ended: deque[Play] = deque()
        self.model = evaluation.model
        self.width = 0  # How many may run at once.
        self.refusal = ""  # Why the hub has no room, until an episode starts.
        self.is_idle = threading.Event()
        self._benchmark = evaluation.benchmark
        self._environment = str(self._benchmark.release)
        self._label = str(self.model)
        self._client = client
        self._loop = _loop()
        self._chats = Chats(client, log, records=evaluation.record)
        self._ready: deque[Play] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._starting: set[asyncio.Task[Any] | None] = set()
        self._is_stopping = False

    @property
    def waiting(self) -> int:
        return len(self._ready)

    def add(self, fresh: list[Play], again: list[Play]) -> None:
        self._ready.extendleft(again)
        self._ready.extend(fresh)
        self._loop.call_soon_threadsafe(self._fill)

    def withdraw(self) -> list[Play]:
        """Those that have not begun."""

        async def take() -> list[Play]:
            return [self._ready.pop() for _ in range(len(self._ready))]

        return background.wait(take())

    def fail(self, plays: list[Play], seconds: float) -> None:
        """For episodes that still run with nobody to play them. They must not be graded."""
        if plays:
            background.wait(self._fail(plays, seconds))

    def stop(self) -> None:
        background.wait(self._stop())

    def _fill(self) -> None:
        while self._ready and len(self._tasks) < self.width and not self._is_stopping:
            play = self._ready.popleft()
            task = self._loop.create_task(self._see_through(play))
            self._tasks.add(task)
            task.add_done_callback(functools.partial(self._hand_back, play))

    def _hand_back(self, play: Play, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        self.ended.append(play)
        if not play.error:  # Or a dead endpoint would run through the trials before the next look.
            self._fill()
        if not self._tasks:
            self.is_idle.set()

    async def _see_through(self, play: Play) -> None:
        logs.episode.set(play.trial.attempt)
        if play.rest:
            await asyncio.sleep(play.rest)
        try:
            await self._play(play)
        except ModelFailed as error:
            play.error, play.is_hopeless = str(error), error.lasting
        except HubError as error:
            play.error, play.is_hopeless = str(error), error.status in (401, 403)
        except Exception:
            logger.exception("The harness broke")
            play.error = "The hub's harness failed. Its operator's log has the cause."

    async def _play(self, play: Play) -> None:
        play.was_started = True
        self._starting.add(asyncio.current_task())
        try:
            episode = await self._start(play)
        finally:
            self._starting.remove(asyncio.current_task())
        if self._is_stopping:
            await episode.fail(INTERRUPTED)
            return
        settings = self._benchmark.definition.harness
        chat = self._chats.of(episode.id, self.model)
        play.usage = await harness.play(episode, chat, settings, play.trial.rollout)

    async def _start(self, play: Play) -> AsyncEpisode:
        """A quota or a full hub is waited out, for however long."""
        definition, index = self._benchmark.definition, play.trial.index
        options: dict[str, Any] = {"id": str(play.trial.attempt), "model": self._label}
        options |= {"variant": definition.variant, "seed": self._benchmark.seed_of(index)}
        frozen = {
            "rubric_version": definition.scorer.rubric_version,
            "difficulty": definition.difficulty,
        }
        options["config"] = {name: value for name, value in frozen.items() if value is not None}
        if self._benchmark.release.manifest.state.persist:
            options["world"] = play.world
        place = self._environment, definition.split, index
        while True:
            try:
                episode = await self._client.start(*place, **options)
            except HubError as error:
                if error.status != 429:
                    raise
                self.refusal = error.detail
            else:
                self.refusal = ""
                return episode

    async def _fail(self, plays: list[Play], seconds: float) -> None:
        async def fail(play: Play) -> None:
            play.was_closed = True
            with contextlib.suppress(HubError, TimeoutError):  # It fails when it has been idle.
                assert play.trial.attempt
                await asyncio.wait_for(self._client.fail(play.trial.attempt, INTERRUPTED), seconds)

        await asyncio.gather(*map(fail, plays))

    async def _stop(self) -> None:
        self._is_stopping = True
        for task in self._tasks - self._starting:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=STARTING_SECONDS)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)
        await self._chats.close()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """Each of its threads keeps a database connection."""
    loop = background.current().loop
    loop.set_default_executor(DatabaseThreads(4, "evaluations"))
    return loop
