"""Load the environments that an entry names."""

import functools
import importlib
import random
import re
from pathlib import Path
from typing import Any

from ....wire import Json
from .. import registries, seeds
from ..base import Difficulty, Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import bonuses, events
from .guides import Guide
from .minigrid import MiniGrid
from .playing import Run, step_tool
from .toy_text import GUIDES

_OF_MINIGRID = re.compile(r"(^|[\s,:])(MiniGrid|BabyAI)-")
# `make` adds these, and they change no observation, action or reward.
_PLAIN_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker"}


class Gymnasium(Framework):
    distribution = "gymnasium"
    variables = {
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        is_required = bool({cls.distribution, "minigrid"} & upload.requires.keys())
        return is_required and bool(registries.registering(upload, cls.distribution))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        entry = registries.entry_of(upload, entry, cls.distribution, "FrozenLake-v1")
        needed = [cls.distribution, *(["minigrid"] if _OF_MINIGRID.search(entry) else [])]
        return Plan(entry, dependencies=needed, private=["seed"], task_type="game")

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        if arguments.get("render_mode") == "human":
            raise Unfit("`arguments` cannot set render_mode to 'human': a sandbox has no screen.")
        self.library: Any = importlib.import_module("gymnasium")
        if _OF_MINIGRID.search(entry):
            importlib.import_module("minigrid")
        ids = registries.resolve(entry, self.library.registry)
        self.ids = registries.by_variant(ids)
        self.function: bonuses.Function | None = None

    def shape(self, path: str) -> None:
        self.function = bonuses.Function(Path(path).read_bytes())

    def variants(self) -> list[Variant]:
        return [Variant(name, seeds.SPLITS, [self._tool(name)]) for name in self.ids]

    def check(self) -> None:
        for name in self.ids:
            self._run(name, 0).close()

    def task(self, variant: str, split: str, index: int, difficulty: Difficulty) -> Json:
        return {"seed": seeds.seed_of(split, index)}

    def play(self, start: Start) -> Play:
        return self._run(start.variant, seeds.seed_in(start.task))

    def _run(self, variant: str, seed: int) -> Run:
        # What an environment draws outside its own generator belongs to the task too.
        random.seed(seed)
        importlib.import_module("numpy.random").seed(seed)
        env = self.make(variant)
        return Run(env, guide_to(env), seed, functools.partial(self.make, variant), self.function)

    def _tool(self, variant: str) -> Json:
        with self.make(variant) as env:
            return step_tool(guide_to(env))

    def make(self, variant: str, **more: object) -> Any:
        try:
            return self.library.make(self.ids[variant], **self.arguments | more)
        except self.library.error.DependencyNotInstalled as error:
            raise Unfit(f"{self.ids[variant]} needs more `dependencies`. {error}") from None


def guide_to(env: Any) -> Guide:
    """What is known of a class holds only while no wrapper comes between it and the player."""
    layer = env
    while layer is not env.unwrapped:
        if type(layer).__name__ not in _PLAIN_WRAPPERS:
            return Guide(env, is_wrapped=True)
        layer = layer.env
    if events.is_minigrid(layer) and MiniGrid.fits(env):
        return MiniGrid(env)
    return GUIDES.get(f"{type(layer).__module__}.{type(layer).__name__}", Guide)(env)
