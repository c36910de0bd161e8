"""A task is a seed for `reset`, or a place in the environment's own list."""

import importlib.metadata
import json
import os

from .... import seeding
from ....faults import Refusal
from ....wire import Json
from .. import asgi, options, seeds
from ..base import Difficulty, Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import failures, layout, loading, playing, trial
from .connection import Connection
from .settings import Settings

STOP = "close"  # OpenEnv lets no tool have this name.
ADVICE = "That ends the episode, so do it only when you are done."


class OpenEnv(Framework):
    distribution = "openenv"
    variables = {
        "ENABLE_WEB_INTERFACE": "false",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "GRADIO_ANALYTICS_ENABLED": "False",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "OTEL_SDK_DISABLED": "true",
    }
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        return bool(layout.homes(upload))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        entry = layout.entry(upload, entry)
        is_declared = bool(upload.requires.keys() & layout.DISTRIBUTIONS)
        return Plan(entry, [] if is_declared else [cls.distribution], private=["seed"])

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        self.settings = settings = options.read(Settings, arguments)
        for name, value in settings.variables.items():
            os.environ[name] = value if isinstance(value, str) else json.dumps(value)
        failures.listen(library := loading.library())
        type(self).distribution = next(filter(_is_installed, layout.DISTRIBUTIONS))
        self.served = loading.load(entry, library)
        self.has_tools = playing.takes_tools(self.served.server.action_cls)
        self.can_stop = self.has_tools if settings.can_stop is None else settings.can_stop
        self.resets = _resets(settings)
        self.listed: dict[str, int] = trial.in_fork(self._list)["splits"] if settings.trial else {}

    def variants(self) -> list[Variant]:
        stop = STOP if self.can_stop else None
        return [
            Variant(name, self.listed or seeds.SPLITS, self._tools(name), stop, ADVICE)
            for name in self.resets
        ]

    def task(self, variant: str, split: str, index: int, difficulty: Difficulty) -> Json:
        if self.listed:  # What it says of a task may hold the answer.
            return {"split": split, "index": index}
        return {"seed": seeds.seed_of(split, index)}

    def play(self, start: Start) -> Play:
        if not self.listed:
            reset: Json = {"seed": seeds.seed_in(start.task)}
            seeding.seed(reset["seed"])  # Many ignore the argument, and draw from `random`.
        elif start.place:
            reset = {"split": start.place[0], "index": start.place[1], "seed": start.seed % 2**32}
        else:  # Which could name a held-out one.
            raise Refusal("This environment plays only its own tasks, by split and index.")
        return self._begin(self._connect(), self.resets[start.variant] | reset)

    def _connect(self) -> Connection:
        return Connection(self.served, self.settings.mistakes)

    def _begin(self, connection: Connection, reset: Json) -> Play:
        style = playing.WithTools if self.has_tools else playing.WithActions
        return style(connection, self.settings, reset, can_stop=self.can_stop)

    def _list(self) -> Json:
        return {"splits": trial.listed_splits(asgi.Client(self.served.app))}

    def _tools(self, variant: str) -> list[Json]:
        tried = trial.in_fork(lambda: self._try(variant)) if self.settings.trial else {"tools": []}
        if self.has_tools:
            return list(tried["tools"])
        return [playing.step_tool(self.served.server.action_cls)]

    def _try(self, variant: str) -> Json:
        first = {"split": next(iter(self.listed)), "index": 0} if self.listed else {}
        reset = self.resets[variant] | first | {"seed": 0}
        connection = self._connect()
        trial.check_reset(connection.environment(), reset)
        play = self._begin(connection, reset)
        play.close()
        return {"tools": play.tools}


def _resets(settings: Settings) -> dict[str, Json]:
    variants = settings.variants or {"default": {}}
    resets = {name: settings.reset | own for name, own in variants.items()}
    if any("seed" in reset for reset in resets.values()):
        raise Unfit("`arguments` cannot give `reset` a seed: each task has its own.")
    return resets


def _is_installed(distribution: str) -> bool:
    return any(importlib.metadata.distributions(name=distribution))
