"""The client for code that is not asynchronous. Each method waits for its asynchronous twin."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from rollyard._client import background
from rollyard._client.background import Work, wait
from rollyard._client.clients import RETRY_SECONDS, AsyncClient
from rollyard._client.curricula import AsyncCurriculum
from rollyard._client.episodes import AsyncEpisode
from rollyard._client.groups import AsyncGroup
from rollyard._client.recordings import AsyncRecording
from rollyard._client.standing import EpisodeView
from rollyard.types import ChosenTask, CurriculumOptions, RecordingOptions, StartOptions

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Twinned:
    _twin: Any


class Blocking(Twinned):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        wait(self._twin.__aexit__(*exc_info))


def waiting_for(
    method: Callable[Concatenate[Any, Arguments], Work[Result]],
) -> Callable[Concatenate[Twinned, Arguments], Result]:
    @functools.wraps(method)
    def blocking(self: Twinned, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return wait(method(self._twin, *args, **kwargs))

    return blocking


class Episode(EpisodeView, Blocking):
    """One attempt at a task. `Client.start` makes it."""

    def __init__(self, twin: AsyncEpisode) -> None:
        self._twin = twin
        self._standing = twin._standing

    step = waiting_for(AsyncEpisode.step)
    call = waiting_for(AsyncEpisode.call)
    close = waiting_for(AsyncEpisode.close)
    graded = waiting_for(AsyncEpisode.graded)
    fail = waiting_for(AsyncEpisode.fail)


class Group(Blocking):
    """Episodes on the same task and seed. `Client.start_group` makes it."""

    def __init__(self, twin: AsyncGroup) -> None:
        self._twin = twin
        self.id = twin.id
        self.episodes = tuple(map(Episode, twin.episodes))

    read = waiting_for(AsyncGroup.read)
    sequences = waiting_for(AsyncGroup.sequences)
    close = waiting_for(AsyncGroup.close)


class Recording(Blocking):
    """The token ids of one agent's model calls. `Client.start_recording` makes it."""

    def __init__(self, twin: AsyncRecording) -> None:
        self._twin = twin
        self.id, self.url = twin.id, twin.url
        self.base_url, self.api_key = twin.base_url, twin.api_key

    sequences = waiting_for(AsyncRecording.sequences)
    close = waiting_for(AsyncRecording.close)


class Curriculum(Twinned):
    """`Client.create_curriculum` makes it, and `Client.curriculum` finds it again."""

    _twin: AsyncCurriculum

    def __init__(self, twin: AsyncCurriculum) -> None:
        self._twin = twin
        self.id, self.url = twin.id, twin.url

    def start_group(self, task: ChosenTask, size: int, **options: Unpack[StartOptions]) -> Group:
        """It has its phase's configuration, and reports itself when its episodes have ended."""
        return Group(wait(self._twin.start_group(task, size, **options)))

    read = waiting_for(AsyncCurriculum.read)
    batch = waiting_for(AsyncCurriculum.batch)
    report = waiting_for(AsyncCurriculum.report)


class Client(Blocking):
    """A hub, found as the command line finds it unless `url` and `token` are given.

    A request that fails for a passing reason is sent again for up to `retry_seconds`. Threads may
    share a client.
    """

    _twin: AsyncClient

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        self._twin = AsyncClient(url, token, retry_seconds=retry_seconds)

    def start(
        self, environment: str, split: str, index: int, **options: Unpack[StartOptions]
    ) -> Episode:
        """A reset that fails does not raise: the episode is `done`, with no reward."""
        return Episode(wait(self._twin.start(environment, split, index, **options)))

    def start_group(
        self, environment: str, split: str, index: int, size: int, **options: Unpack[StartOptions]
    ) -> Group:
        """`size` episodes on the same task and seed."""
        return Group(wait(self._twin.start_group(environment, split, index, size, **options)))

    def branch(
        self, id: str, steps: int, *, secrets: dict[str, str] | None = None, model: str = ""
    ) -> Episode:
        """A new episode that goes on from the first `steps` steps of another."""
        return Episode(wait(self._twin.branch(id, steps, secrets=secrets, model=model)))

    def start_recording(self, model: str, **options: Unpack[RecordingOptions]) -> Recording:
        """Give its `base_url` and `api_key` to an OpenAI or an Anthropic client."""
        return Recording(wait(self._twin.start_recording(model, **options)))

    def create_curriculum(
        self, batch_size: int, *, wait: float | None = None, **options: Unpack[CurriculumOptions]
    ) -> Curriculum:
        """Of hosted `environments` or outside `tasks`. It waits as `curriculum` does."""
        making = self._twin.create_curriculum(batch_size, wait=wait, **options)
        return Curriculum(background.wait(making))

    def curriculum(self, id: str, *, wait: float | None = None) -> Curriculum:
        """Once it is ready, or after `wait` seconds. Raises if it could not be prepared."""
        return Curriculum(background.wait(self._twin.curriculum(id, wait=wait)))

    splits = waiting_for(AsyncClient.splits)
    tasks = waiting_for(AsyncClient.tasks)
    indexes = waiting_for(AsyncClient.indexes)
    read = waiting_for(AsyncClient.read)
    read_group = waiting_for(AsyncClient.read_group)
    trajectory = waiting_for(AsyncClient.trajectory)
    rewards = waiting_for(AsyncClient.rewards)
    sequences = waiting_for(AsyncClient.sequences)
    replay = waiting_for(AsyncClient.replay)
    reset_world = waiting_for(AsyncClient.reset_world)
    close = waiting_for(AsyncClient.close)
