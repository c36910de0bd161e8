"""Runs of steps, and the columns that they are drawn in."""

import math
from typing import NamedTuple, Self

MOST_COLUMNS = 70


class Span(NamedTuple):
    first: int
    last: int

    @classmethod
    def within(cls, steps: int, first: int | None, last: int | None) -> Self:
        """As much of what was asked for as there is in so many steps."""
        last = steps - 1 if last is None else min(last, steps - 1)
        return cls(min(first or 0, last), last)

    def __str__(self) -> str:
        return (
            f"step {self.first:,}" if self.size == 1 else f"steps {self.first:,} to {self.last:,}"
        )

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def query(self) -> str:
        return f"first={self.first}&last={self.last}"

    @property
    def width(self) -> int:
        """How many steps a column has. It is a round number."""
        least = math.ceil(self.size / MOST_COLUMNS)
        unit: int = 10 ** (len(str(least)) - 1)
        return math.ceil(least / unit) * unit

    @property
    def columns(self) -> list["Span"]:
        starts = range(self.first, self.last + 1, self.width)
        return [Span(start, min(start + self.width - 1, self.last)) for start in starts]

    def column_of(self, step: int) -> int:
        return (step - self.first) // self.width

    def latest(self, steps: int) -> "Span":
        return Span(max(self.first, self.last - steps + 1), self.last)
