"""Observations as a network's input, and its output as actions."""

import importlib
import math
from typing import Any

from ..formats.frameworks.base import Unfit
from ..formats.frameworks.gymnasium import actions, events
from .arenas import Lane

np: Any = importlib.import_module("numpy")
gym_spaces: Any = importlib.import_module("gymnasium.spaces")

MOST_INPUTS = 8_192
FARTHEST = 10  # In standard deviations.


def require_fit(lane: Lane) -> None:
    Senses(lane)
    policy_for(lane.env.action_space)


class Senses:
    """Flattens observations. Those in a `Box` are standardised by all that have been seen."""

    def __init__(self, lane: Lane) -> None:
        self.space, self.keys = lane.env.observation_space, None
        parts = getattr(self.space, "spaces", None)
        self.is_grid = events.is_minigrid(lane.env.unwrapped) and "image" in (parts or ())
        if self.is_grid:
            self.space = self.space["image"]
        elif isinstance(parts, dict):
            self.keys = [key for key, part in parts.items() if _is_flat(part)]
            self.space = gym_spaces.Dict({key: parts[key] for key in self.keys})
        self.size = gym_spaces.flatdim(self.space) if _is_flat(self.space) else 0
        if not 0 < self.size <= MOST_INPUTS:
            raise Unfit(
                f"A probe's network takes from 1 to {MOST_INPUTS:,} numbers, and an observation "
                f"here has {self.size:,}. Register the environment with a wrapper that reduces it."
            )
        is_one_hot = actions.kind_of(self.space) in ("Discrete", "MultiDiscrete", "MultiBinary")
        self.moments = None if self.is_grid or is_one_hot else Moments(self.size)

    def read(self, observations: list[Any], *, learn: bool = False) -> Any:
        if self.is_grid:
            images = np.array([each["image"] for each in observations], "f4")
            return images.reshape(len(images), -1)
        rows = np.array([self._flat(each) for each in observations], "f8")
        if not np.isfinite(rows).all():
            raise Unfit("The environment gave an observation that is not finite.")
        if self.moments:
            if learn:
                self.moments.add(rows)
            rows = ((rows - self.moments.mean) / self.moments.deviation).clip(-FARTHEST, FARTHEST)
        return rows.astype("f4")

    def _flat(self, observation: Any) -> Any:
        if self.keys:
            observation = {key: observation[key] for key in self.keys}
        return gym_spaces.flatten(self.space, observation)


class Moments:
    def __init__(self, size: int) -> None:
        self.count, self.mean, self.variance = 1e-4, np.zeros(size), np.ones(size)

    @property
    def deviation(self) -> Any:
        return np.sqrt(self.variance + 1e-8)

    def add(self, rows: Any) -> None:
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(0) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * rows.var(0)


class Categorical:
    """A network's outputs are the logits."""

    spreads = 0  # How many parameters it has beside the network's.

    def __init__(self, space: Any) -> None:
        self.size, self.first = int(space.n), int(space.start)

    def draw(self, outputs: Any, spread: Any, chance: Any) -> Any:
        return (outputs + chance.gumbel(size=outputs.shape)).argmax(1)

    def actions(self, drawn: Any) -> list[Any]:
        return list((drawn + self.first).tolist())

    def log_chance(self, outputs: Any, spread: Any, drawn: Any) -> Any:
        return _log_softmax(outputs)[np.arange(len(drawn)), drawn]

    def slopes(
        self, outputs: Any, spread: Any, drawn: Any, weights: Any, entropy: float
    ) -> tuple[Any, Any]:
        """Of `sum(weights * log_chance) + entropy * mean(entropies)`, by outputs and by spread."""
        logs = _log_softmax(outputs)
        chances = np.exp(logs)
        of_entropy = -chances * (logs - (chances * logs).sum(1, keepdims=True))
        slope = entropy / len(drawn) * of_entropy - weights[:, None] * chances
        slope[np.arange(len(drawn)), drawn] += weights
        return slope, 0


class Gaussian:
    """The outputs are the means, with -1 and 1 at the bounds. `spread` is the log deviation."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.size = self.spreads = math.prod(space.shape)
        bounded = np.isfinite(space.low) & np.isfinite(space.high)
        low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
        self.middle, self.reach = low / 2 + high / 2, high / 2 - low / 2

    def draw(self, outputs: Any, spread: Any, chance: Any) -> Any:
        return outputs + np.exp(spread) * chance.standard_normal(outputs.shape, "f4")

    def actions(self, drawn: Any) -> list[Any]:
        space = self.space
        wanted = self.middle + self.reach * drawn.reshape(-1, *space.shape)
        wanted = wanted if space.dtype.kind == "f" else wanted.round()
        return list(wanted.clip(space.low, space.high).astype(space.dtype))

    def log_chance(self, outputs: Any, spread: Any, drawn: Any) -> Any:
        """Less a constant, which no ratio of chances has."""
        return (-(((drawn - outputs) / np.exp(spread)) ** 2) / 2 - spread).sum(1)

    def slopes(
        self, outputs: Any, spread: Any, drawn: Any, weights: Any, entropy: float
    ) -> tuple[Any, Any]:
        distance = (drawn - outputs) / np.exp(spread)
        by_spread = (weights[:, None] * (distance**2 - 1)).sum(0) + entropy
        return weights[:, None] * distance / np.exp(spread), by_spread


def policy_for(space: Any) -> Categorical | Gaussian:
    if (kind := actions.kind_of(space)) not in ("Discrete", "Box"):
        raise Unfit(f"A probe takes actions from a Discrete or a Box, and these are in a {kind}.")
    return Categorical(space) if kind == "Discrete" else Gaussian(space)


def _is_flat(space: Any) -> bool:
    try:
        return actions.kind_of(space) != "Text" and gym_spaces.flatdim(space) > 0
    except (NotImplementedError, ValueError):
        return False


def _log_softmax(logits: Any) -> Any:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
