"""A figure that a page plots is one sum over another, so any rows can be added up."""

from collections.abc import Mapping
from typing import NamedTuple

from charts import figures

Sums = Mapping[str, float]


class Measure(NamedTuple):
    label: str
    meaning: str
    above: str = ""
    below: str = ""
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
            return figures.short(value)
        return f"{value:.1%}" if 0.001 <= value < 0.1 else figures.percent(value)

    def tick(self, value: float) -> str:
        return figures.rate(value) if self.is_share else figures.short(value)
