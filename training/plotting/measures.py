"""A figure that a page plots is one sum over another, so any rows can be added up."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Expression, F, FloatField
from django.db.models.functions import Cast, NullIf

from evaluations.leaderboards import figures

Sums = Mapping[str, float]


class Measure(NamedTuple):
    label: str
    meaning: str
    above: str
    below: str
    is_share: bool = False
    # Which of the groups are behind it, if not all.
    only: str = ""

    def of(self, sums: Sums) -> float | None:
        """None where there is nothing to measure, which is not zero."""
        return sums[self.above] / below if (below := sums.get(self.below)) else None

    def written(self, value: float | None) -> str:
        if value is None:
            return "none"
        if not self.is_share:
            return short(value)
        return f"{value:.1%}" if 0.001 <= value < 0.1 else figures.percent(value)

    @property
    def in_sql(self) -> Expression:
        return Cast(self.above, FloatField()) / NullIf(F(self.below), 0)


def short(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e7 else f"{number:.3g}"


def reward(number: float) -> str:
    """To two places, or as many more as it takes: 0.996 is not 1, and 0.004 is not 0."""
    if abs(number) >= 1e7:
        return f"{number:.3g}"
    if float(number).is_integer():
        return f"{number:.0f}"
    text = f"{number:.2f}"
    return figures.score(number) if float(text).is_integer() else text
