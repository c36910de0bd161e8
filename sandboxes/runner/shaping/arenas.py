"""The environment under a probe, and copies of it being played."""

import random
from dataclasses import dataclass
from typing import Any

from ..formats.frameworks import plays, seeds
from ..formats.frameworks.gymnasium import Gymnasium, bonuses, framework
from ..wire import Json
from . import views


@dataclass
class Arena:
    framework: Gymnasium
    variant: str
    # The release's own limit, which ends an environment that has none.
    max_steps: int
    # The top of the release's range, if it has one.
    success_at: float | None
    hide_event_text: bool


@dataclass
class Episode:
    """Its shaped return is known later than the rest, since bonuses are paid in batches."""

    number: int
    success: bool | None = None
    shaped: float = 0
    unshaped: float = 0
    length: int = 0
    is_over: bool = False


class Lane:
    """One copy of the environment."""

    observation: Any
    episode: Episode

    def __init__(self, arena: Arena, **arguments: object) -> None:
        self.arena = arena
        self.env = arena.framework.make(arena.variant, **arguments)
        self.guide = framework.guide_to(self.env)
        views.speed_up(self.env.unwrapped)

    def reset(self, number: int, chance: random.Random) -> None:
        """To a task of the train split. No other split's seeds are in its range."""
        seed = seeds.seed_of("train", chance.randrange(seeds.SPLITS["train"]))
        self.observation, _ = self.env.reset(seed=seed)
        self.episode, self._witness = Episode(number), bonuses.Witness(self.env)

    def step(self, action: Any) -> bonuses.Step:
        episode = self.episode
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        reward = plays.finite(reward) if reward else 0.0
        episode.length += 1
        episode.unshaped += reward
        truncated = truncated or episode.length >= self.arena.max_steps
        if terminated or truncated:
            episode.is_over, episode.success = True, self._success(info, terminated, reward)
        step = self._witness.step(action, self.observation, reward, terminated, truncated, info)
        if self.arena.hide_event_text:
            step.info.pop("event_text", None)
        return step

    def _success(self, info: Json, terminated: bool, reward: float) -> bool | None:
        total, mark = self.episode.unshaped, self.arena.success_at
        success = self.guide.verdict(info, bool(terminated), reward, total)
        return total >= mark if success is None and mark is not None else success


def columns(episodes: list[Episode]) -> Json:
    return {
        "success": [bool(each.success) for each in episodes],
        "shaped": [_short(each.shaped) for each in episodes],
        "unshaped": [_short(each.unshaped) for each in episodes],
        "length": [each.length for each in episodes],
    }


def _short(reward: float) -> float:
    return float(f"{reward:.6g}")
