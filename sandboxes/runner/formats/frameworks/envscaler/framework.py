"""Load the two files as a variant for each environment that has tasks."""

import functools
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from ....faults import Mistake, Refusal
from ....wire import Json
from .. import registries
from ..base import Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import checking, files, playing
from .files import CHECKS

CLOCK = datetime(2026, 1, 1, 9, tzinfo=UTC)
ADVICE = "It ends the episode, so send it only when the task is done."


class EnvScaler(Framework):
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        found = files.holding(upload, "environments")
        # Alone, it is refused with the reason. But a table's rows may have such a column.
        is_keyed = any(path.endswith(".json") and upload.text(path, 1) == "{" for path in found)
        return is_keyed or bool(found and files.holding(upload, "tasks"))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        return Plan(
            files.choose(upload, entry),
            private=["init_config", CHECKS],
            task_type="stateful-enterprise",
            range=(0, 1),
            clock=CLOCK,
        )

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        if arguments:
            raise Unfit("EnvScaler's files take no `arguments`.")
        source, self.task_file = files.split(entry)
        wanted, records = list(files.read_tasks(self.task_file)), files.read_environments(source)
        if missing := [env_id for env_id in wanted if env_id not in records]:
            raise Unfit(f"{self.task_file} has tasks for {missing[0]!r}, which {source} lacks.")
        self.ids = registries.by_variant(wanted)
        self.environments = {each: files.environment(each, records[each]) for each in wanted}

    def variants(self) -> list[Variant]:
        return [self._variant(name, env_id) for name, env_id in self.ids.items()]

    def check(self) -> None:
        for env_id, environment in self.environments.items():
            try:
                kind = playing.load_class(environment)
            except Exception as error:
                raise Unfit(f"The class of {env_id} cannot be loaded: {error!r}") from None
            for tool in environment.tools:
                if not callable(getattr(kind, tool["name"], None)):
                    raise Unfit(f"{env_id} lists the tool {tool['name']!r}, which its class lacks.")

    def play(self, start: Start) -> Play:
        if start.place is None:  # Its checkers would be a player's code, beside the answers.
            raise Refusal("This environment plays only the tasks that it lists.")
        return playing.Scenario(self.environments[self.ids[start.variant]], start.task)

    def _variant(self, name: str, env_id: str) -> Variant:
        splits = {"train": _Later(functools.partial(self._sound_tasks, env_id))}
        tools = self.environments[env_id].tools
        return Variant(name, splits, tools, text_tool=_free_name(tools), text_advice=ADVICE)

    @functools.cached_property
    def _tasks(self) -> dict[str, list[Json]]:
        return files.read_tasks(self.task_file)

    def _sound_tasks(self, env_id: str) -> list[Json]:
        """Generated sets have a few that nobody could finish, which should not sink the rest."""
        kind, sound = playing.load_class(self.environments[env_id]), []
        for task in self._tasks[env_id]:
            if flaw := _flaw(kind, task):
                print(f"Left out {task['task_id']}: {flaw}.", flush=True)
            else:
                sound.append(task)
        if not sound:
            raise Mistake(f"{env_id} has no task that can be graded.", "bad_reset")
        return sound


class _Later(Sequence[Json]):
    """Only a build lists the tasks. A template is handed one at a time, and need hold none."""

    def __init__(self, read: Callable[[], list[Json]]) -> None:
        self._read = functools.cache(read)

    def __len__(self) -> int:
        return len(self._read())

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]


def _flaw(kind: Any, task: Json) -> str | None:
    if not task[CHECKS]:
        return "it has no checkers"
    if task["env_class_name"] not in (None, kind.__name__):
        return f"it is for the class {task['env_class_name']}, not {kind.__name__}"
    for number, check in enumerate(task[CHECKS], 1):
        if flaw := checking.flaw(check["check_func"]):
            return f"its checker {number} {flaw}"
    try:
        playing.construct(kind, task)
    except Exception as error:
        return f"its init_config raises {error!r}"
    return None


def _free_name(tools: list[Json]) -> str:
    name = "finish"
    while any(tool["name"] == name for tool in tools):
        name += "_episode"
    return name
