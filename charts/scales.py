"""Where a value goes along an axis, and which values the axis names."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

ROUND_ENDS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
ROUND_STEPS = (1, 2, 5, 10)
MOST_STEPS = 5
MOST_POWERS = 7


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float] = ()
    is_logarithmic: bool = False

    @classmethod
    def holding(cls, values: Iterable[float | None]) -> Self:
        """It has zero in it, and ends at round numbers."""
        known = [0, *(value for value in values if value is not None)]
        low, high = 0 - _rounded_up(-min(known), ROUND_ENDS), _rounded_up(max(known), ROUND_ENDS)
        return cls(low, high if high > low else 1)

    @classmethod
    def ticked(cls, low: float, high: float) -> Self:
        """From the tick below `low` to the tick above `high`."""
        if high - low <= max(abs(high) * 1e-9, 1e-100):
            low, high = min(low, 0), max(high, 0) or 1
        step = _rounded_up(max(high - low, 1e-100) / MOST_STEPS, ROUND_STEPS)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [each * step for each in range(first, max(last, first + 1) + 1)]
        return cls(ticks[0], ticks[-1], ticks)

    @classmethod
    def logarithmic(cls, low: float, high: float) -> Self:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        powers = range(first, last + 1, 1 + (last - first) // MOST_POWERS)
        return cls(10.0**first, 10.0**last, [10.0**power for power in powers], True)

    def share(self, value: float) -> float:
        """0 at the low end, and 1 at the high."""
        marks = value, self.low, self.high
        value, low, high = map(math.log10, marks) if self.is_logarithmic else marks
        return _ratio((low, value), (low, high))

    def length(self, amount: float) -> float:
        """The share of a linear scale that a bar of this size takes."""
        return _ratio((0, abs(amount)), (self.low, self.high))

    def x(self, value: float) -> float:
        return 100 * self.share(value)

    def y(self, value: float) -> float:
        return 100 - self.x(value)


class Slot(NamedTuple):
    """One of a row of equal columns."""

    left: float
    width: float

    @classmethod
    def at(cls, place: int, among: int) -> Self:
        return cls(100 * place / among, 100 / among)

    @property
    def middle(self) -> float:
        return self.left + self.width / 2

    @property
    def right(self) -> float:
        return self.left + self.width


def _ratio(part: tuple[float, float], whole: tuple[float, float]) -> float:
    """Divided by the peak first, since the distance between two floats may not be one."""
    peak = max(map(abs, whole))
    return (part[1] / peak - part[0] / peak) / (whole[1] / peak - whole[0] / peak)


def _rounded_up(value: float, among: Sequence[float]) -> float:
    """To one of these, times a power of ten."""
    if value < 1e-300:
        return 0
    unit: float = 10.0 ** math.floor(math.log10(value))
    return next(each * unit for each in among if each * unit >= value * (1 - 1e-9))
