"""How many episodes had each reward. Edges are round, so that a link can name them exactly."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from charts.scales import ROUND_STEPS, Slot

MOST_BARS = 20
# Up to this many different rewards, each has a bar of its own.
MOST_VALUES = 6
# Of the height. A count stands above its bar, and one episode is never too few to see.
TALLEST, SHORTEST = 80, 2


class Bar(NamedTuple):
    low: float
    high: float
    episodes: int
    # Whether it holds `high` too, as the last bar does.
    is_closed: bool


class Count(NamedTuple):
    kind: str
    label: str
    title: str
    episodes: int
    link: str


class Column(NamedTuple):
    of: Count
    slot: Slot
    height: float

    @property
    def y(self) -> float:
        return 100 - self.height


def draw(counts: Sequence[Count], most: int) -> list[Column]:
    """Histograms that stand side by side are given the same `most`."""
    return [
        Column(each, Slot.at(place, len(counts)), max(SHORTEST, TALLEST * each.episodes / most))
        for place, each in enumerate(counts)
    ]


def bars(rewards: Sequence[float]) -> list[Bar]:
    counts = Counter(reward + 0.0 for reward in rewards)  # Which makes -0.0 plain zero.
    if len(counts) <= MOST_VALUES:
        return [Bar(value, value, counts[value], True) for value in sorted(counts)]
    edges = _edges(min(counts), max(counts))
    places = Counter(bisect.bisect(edges, each, hi=len(edges) - 1) - 1 for each in rewards)
    return [
        Bar(low, high, places[place], high == edges[-1])
        for place, (low, high) in enumerate(itertools.pairwise(edges))
    ]


def _edges(lowest: float, highest: float) -> list[float]:
    low, high = Decimal(repr(lowest)), Decimal(repr(highest))
    least = (high - low) / MOST_BARS
    widths = (Decimal(digit).scaleb(least.adjusted()) for digit in ROUND_STEPS)
    width = next(width for width in widths if width >= least)
    steps = range(math.floor(low / width), math.ceil(high / width) + 1)
    edges = [float(step * width) for step in steps]
    first = edges[0] if -math.inf < edges[0] <= lowest else lowest
    last = edges[-1] if highest <= edges[-1] < math.inf else highest
    return sorted({first, *(edge for edge in edges if first < edge < last), last})
