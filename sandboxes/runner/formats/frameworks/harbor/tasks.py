"""One task's folder. What Harbor calls its steps are stages here, where a step is one action."""

import itertools
import math
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ....wire import Json
from ..base import Unfit
from . import archives, settings
from .settings import COMPOSE, DOCKERFILE, Healthcheck, Setting
from .tables import Table

CONFIG, INSTRUCTION, TEST, SOLVE = "task.toml", "instruction.md", "test.sh", "solve.sh"
VERIFIER_SECONDS, COLLECTING_SECONDS = 600, 60
# The comments that keep a benchmark out of training corpora are no part of its prompt.
_CANARY = re.compile(r"(<!--.*canary.*-->|#.*canary.*)", re.IGNORECASE)


@dataclass
class Actor:
    """How the agent, the solution or the tests are run."""

    user: str = ""  # With none, the image's.
    seconds: float = 0  # With none, the longest that the hub allows.
    variables: dict[str, str] | None = None
    online: bool = False


class Artifact(NamedTuple):
    path: str
    excluded: list[str]


@dataclass
class Stage:
    instruction: str
    agent: Actor
    verifier: Actor
    # Later folders are laid over earlier ones. There are none where an image holds the tests.
    tests: list[Path]
    solution: Path | None
    files: Path | None  # For the working folder.
    healthcheck: Healthcheck | None
    # The rewards that it has to reach for the task to go on.
    gate: dict[str, float]
    # Where the tests run, if not in the agent's container. They then see only the artifacts.
    apart: Setting | None
    artifacts: list[Artifact]
    collecting: list[tuple[str, Actor]]


@dataclass
class Task:
    name: str
    setting: Setting
    stages: list[Stage]
    only_last_counts: bool
    skills: str
    solving: Table  # Read only to run the solution.
    metadata: Json

    @property
    def is_solved(self) -> bool:
        return all(stage.solution for stage in self.stages)

    @property
    def settings(self) -> list[Setting]:
        return [self.setting, *(stage.apart for stage in self.stages if stage.apart)]


def read(folder: Path, name: str) -> Task:
    try:
        config = Table(tomllib.loads(_text(folder / CONFIG)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unfit(f"Its {CONFIG} is not valid TOML: {error}") from None
    table = config.table("environment")
    setting = settings.read(table, name, folder / "environment", table.text("docker_image"))
    if (strategy := config.text("multi_step_reward_strategy", "mean")) not in ("mean", "final"):
        raise Unfit(f"multi_step_reward_strategy must be 'mean' or 'final', not {strategy!r}.")
    archives.require_plain_ignores(folder)
    reader = _Stages(folder, config, setting)
    return Task(
        name,
        setting,
        [reader.read(step) for step in config.tables("steps")] or [reader.read(None)],
        only_last_counts=strategy == "final",
        skills=table.text("skills_dir"),
        solving=config.table("solution"),
        metadata=config.table("metadata").values,
    )


class _Stages:
    """A stage has what its own table and folder say, and else what the task's do."""

    def __init__(self, folder: Path, config: Table, setting: Setting) -> None:
        self.folder, self.config, self.setting = folder, config, setting

    def read(self, step: Table | None) -> Stage:
        tables = [step, self.config] if step else [self.config]
        homes = [self._home(step), self.folder] if step else [self.folder]
        apart = self._apart(tables, homes)
        is_bundled = apart is not None and apart.context.name == "tests"
        return Stage(
            _instruction(homes[0] / INSTRUCTION),
            self._agent(tables),
            self._verifier(tables, apart or self.setting),
            tests=[] if is_bundled else _tests(homes),
            solution=_solution(homes),
            files=files if step and (files := homes[0] / "workdir").is_dir() else None,
            healthcheck=settings.healthcheck(step) if step else None,
            gate=_gate(step) if step else {},
            apart=apart,
            artifacts=_artifacts(tables) if apart else [],
            collecting=_collecting(tables),
        )

    def _home(self, step: Table) -> Path:
        name = step.text("name")
        if not re.fullmatch(r"[^/\0]{1,60}", name) or name in (".", ".."):
            raise Unfit(f"steps.name is {name[:100]!r}, and must name a folder of steps/.")
        return self.folder / "steps" / name

    def _agent(self, tables: list[Table]) -> Actor:
        actor = Actor(online=self.setting.online)
        for table in (each.table("agent") for each in reversed(tables)):
            seconds = table.number("timeout_sec", actor.seconds)
            online = settings.is_online(table, actor.online)
            actor = Actor(table.user(actor.user), seconds, online=online)
        return actor

    def _verifier(self, tables: list[Table], setting: Setting) -> Actor:
        """As in Harbor, a stage takes no time limit from its task, and the task's variables win."""
        own = [each.table("verifier") for each in tables]
        variables = own[0].variables() | own[-1].variables()
        seconds = own[0].number("timeout_sec", VERIFIER_SECONDS)
        online = settings.is_online(own[0], settings.is_online(own[-1], setting.online))
        return Actor(own[0].user(own[-1].user()), seconds, variables, online)

    def _apart(self, tables: list[Table], homes: list[Path]) -> Setting | None:
        verifiers = [each.table("verifier") for each in tables]
        if next(filter(None, map(_mode, verifiers)), "shared") == "shared":
            return None
        owner = next((each for each in verifiers if "environment" in each), self.config)
        table, name = owner.table("environment"), f"{self.setting.name}/tests"
        for verifier, home in zip(verifiers, homes, strict=True):
            image = verifier.table("environment").text("docker_image")
            if image or any((home / "tests" / file).exists() for file in (DOCKERFILE, COMPOSE)):
                own = name if home == self.folder else f"{name}/{home.name}"
                return settings.read(table, own, home / "tests", image)
        return settings.read(table, self.setting.name, self.setting.context, self.setting.image)


def _mode(verifier: Table) -> str:
    mode = verifier.text("environment_mode", "separate" if "environment" in verifier else "")
    if mode not in ("", "shared", "separate"):
        raise Unfit(f"{verifier.place}environment_mode must be 'shared' or 'separate'.")
    return mode


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        raise Unfit(f"{path.parent.name}/{path.name} is missing, or is not UTF-8.") from None


def _instruction(path: Path) -> str:
    lines = _text(path).split("\n")
    rest = itertools.dropwhile(lambda line: _CANARY.fullmatch(line.strip()), lines)
    return "\n".join(itertools.dropwhile(lambda line: not line.strip(), rest))


def _tests(homes: list[Path]) -> list[Path]:
    folders = [home / "tests" for home in reversed(homes) if (home / "tests").is_dir()]
    if not any((folder / TEST).is_file() for folder in folders):
        raise Unfit(f"It has no tests/{TEST}{f' for {homes[0].name}' if homes[1:] else ''}.")
    return folders


def _solution(homes: list[Path]) -> Path | None:
    folder = next((home / "solution" for home in homes if (home / "solution").is_dir()), None)
    return folder if folder and (folder / SOLVE).is_file() else None


def _gate(step: Table) -> dict[str, float]:
    if not isinstance(step.values.get("min_reward", {}), dict):
        return {"reward": step.number("min_reward", least=-math.inf)}
    table = step.table("min_reward")
    return {key: table.number(key, least=-math.inf) for key in table.values}


def _artifacts(tables: list[Table]) -> list[Artifact]:
    found = [Artifact("/logs/artifacts", [])]
    for table in (
        each for owner in reversed(tables) for each in owner.tables("artifacts", "source")
    ):
        path = PurePosixPath(table.text("source"))
        if not (path.is_absolute() and path.name) or ".." in path.parts:
            raise Unfit(f"The artifact {str(path)!r} must be an absolute path, below the root.")
        found.append(Artifact(str(path), table.texts("exclude")))
    return list({artifact.path: artifact for artifact in found}.values())


def _collecting(tables: list[Table]) -> list[tuple[str, Actor]]:
    hooks = (hook for each in reversed(tables) for hook in each.table("verifier").tables("collect"))
    return [
        (hook.text("command"), Actor(hook.user(), hook.number("timeout_sec", COLLECTING_SECONDS)))
        for hook in hooks
    ]
