"""What a round stores of its function, and which round was the best."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Self

import msgspec
from msgspec import Struct

from workshop.models import Round
from workshop.shaping import diagnostics
from workshop.shaping.diagnostics import Diagnostic, Label
from workshop.shaping.shapes import Animation, Description, Episodes

POINTS = 20
FINAL = "final"  # The arm of the run's own final run.


class Curves(Struct):
    """Each point is the mean of `width` episodes. Only a finished training has all its points."""

    width: int
    episodes: int
    success: list[float]
    shaped: list[float]
    unshaped: list[float]

    @classmethod
    def of(cls, played: Episodes, wanted: int, description: Description) -> Self:
        width = math.ceil(wanted / POINTS)
        starts = range(0, min(len(played), wanted), width)
        series = played.success, played.shaped, played.unshaped
        success, *returns = ([fmean(each[at : at + width]) for at in starts] for each in series)
        return cls(width, wanted, success if description.has_success else [], *returns)


class Measurement(Struct, kw_only=True):
    # Over the last 100 episodes. Success is null where the environment has no such signal.
    success_rate: float | None = None
    mean_reward: float | None = None
    mean_unshaped: float | None = None
    mean_length: float | None = None
    # Of training. Without any, the figures above are those of the dry run's random play.
    episodes: int = 0
    seed: int | None = None
    diagnostics: list[Diagnostic] = []
    label: Label | None = None
    curves: Curves | None = None
    animation: Animation | None = None

    @classmethod
    def of(cls, played: Episodes, description: Description) -> Self:
        if not played:
            return cls()
        return cls(**msgspec.structs.asdict(diagnostics.measure(played, description)))

    @classmethod
    def stored_in(cls, round: Round) -> Self:
        return msgspec.convert(round.measured, cls)

    @property
    def score(self) -> float:
        """Unshaped success, or the unshaped return where there is no success signal."""
        return (self.mean_unshaped if self.success_rate is None else self.success_rate) or 0.0


def is_trained(round: Round) -> bool:
    return bool(round.ended_at and not round.problem and round.measured.get("episodes"))


def best(rounds: Iterable[Round]) -> Round | None:
    """No bonus counts. Of rounds that tie, one that drew no warning wins, and then the latest."""

    def merit(round: Round) -> tuple[float, float, bool, int]:
        seen = Measurement.stored_in(round)
        return seen.score, seen.mean_unshaped or 0, not seen.diagnostics, round.number

    return max(filter(is_trained, rounds), key=merit, default=None)
