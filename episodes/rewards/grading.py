"""How the rewards of steps make the reward of an episode."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from environments.manifest import Verifier
from environments.verifiers import OWN
from episodes.shapes import Json, Message
from sandboxes.runner.formats.frameworks.plays import UNSHAPED


class Grade(NamedTuple):
    reward: float | None
    success: bool | None


def reaches(reward: float, mark: float) -> bool:
    """A sum may fall short of it by rounding alone."""
    return reward >= mark or math.isclose(reward, mark)


class Tally:
    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.range = verifier.own_range if verifier.parts else verifier.range
        self.total: float | None = None
        self.unshaped: float | None = None
        self.reported_success: bool | None = None

    def add(self, messages: Iterable[Message]) -> float | None:
        """Count one step's messages, and return its reward. Raises `OverflowError`."""
        reward = None
        for message in messages:
            reward = self._combine(reward, message.reward)
            if message.metadata and isinstance(success := message.metadata.get("success"), bool):
                self.reported_success = success
            if message.metadata and isinstance(own := message.metadata.get(UNSHAPED), float):
                self.unshaped = self._combine(self.unshaped, own)
        self.total = self._combine(self.total, reward)
        return reward

    def grade(self, *, finished: bool) -> Grade:
        """An episode cut short has what it earned so far, which may be nothing.

        One that the environment ended without ever giving a reward has none. A zero there would
        be the hub's invention.
        """
        reward = self._nothing() if self.total is None and not finished else self.total
        if self.reported_success is not None or not self.range:
            return Grade(reward, self.reported_success)
        if self.total is None:
            return Grade(reward, None if finished else False)
        top, earned = self.range[1], self.total if self.unshaped is None else self.unshaped
        return Grade(reward, reaches(earned, top))

    def components(self) -> list[Json] | None:
        """Of a shaped reward, as `Score.components` holds them."""
        if self.unshaped is None or self.total is None:
            return None
        return [
            {"name": "unshaped", "kind": OWN, "reward": self.unshaped},
            {"name": "shaping", "kind": "shaping", "reward": self.total - self.unshaped},
        ]

    def _nothing(self) -> float:
        """Zero, unless that would be as good as solving the task, or out of its range."""
        low, high = self.range or (0, math.inf)
        return 0.0 if low <= 0 < high else low

    def _combine(self, earlier: float | None, later: float | None) -> float | None:
        if later is None:
            return earlier
        total = later if earlier is None or self.verifier.total == "last" else earlier + later
        if not math.isfinite(total):
            raise OverflowError(f"The rewards add up to {total}.")
        return total
