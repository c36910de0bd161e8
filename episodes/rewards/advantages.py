"""How much better each episode of a group did than the rest. docs/groups.md has the formula."""

import statistics
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

# Keeps a difference that is only rounding, as between 0.1 + 0.2 and 0.3, from becoming a signal.
EPSILON = 1e-6
# How far below all the others a provoked fault ranks, in standard deviations.
PROVOKED_MARGIN = 1.0


class Outcome(NamedTuple):
    reward: float | None
    provoked: bool = False


class Figures(NamedTuple):
    advantages: list[float | None]
    mean: float | None = None
    variance: float | None = None


def compare(outcomes: Sequence[Outcome]) -> Figures:
    """Only rewards make the figures, so a fault changes no advantage but its own."""
    figures = _standardised([outcome.reward for outcome in outcomes])
    lowest = min((each for each in figures.advantages if each is not None), default=0.0)
    ranked = [
        lowest - PROVOKED_MARGIN if outcome.provoked else advantage
        for outcome, advantage in zip(outcomes, figures.advantages, strict=True)
    ]
    return figures._replace(advantages=ranked)


def _standardised(rewards: Sequence[float | None]) -> Figures:
    """In fractions, which neither overflow nor leave equal rewards a hair from their mean."""
    given = [Fraction(reward) for reward in rewards if reward is not None]
    if not given:
        return Figures([None] * len(rewards))
    mean, variance = statistics.mean(given), statistics.pvariance(given)
    scale = Fraction(statistics.pstdev(given) + EPSILON)
    return Figures(
        [None if each is None else float((Fraction(each) - mean) / scale) for each in rewards],
        float(mean),
        float(variance) if variance <= sys.float_info.max else None,
    )
