"""Gain against cost: named points with their intervals, and the frontier of the best."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from charts.scales import Scale

# Costs further apart than this factor get a logarithmic axis.
LOGARITHMIC_FROM = 20
LONGEST_LABEL = 28


class _Room(NamedTuple):
    """In percent of the plot: a label's letter and line, and the gap to its point."""

    letter: float
    line: float
    gap: float


WIDE, NARROW = _Room(0.8, 4.5, 1.1), _Room(2.3, 5, 3.5)


class Entry(NamedTuple):
    name: str
    title: str
    url: str
    cost: float
    value: float
    interval: tuple[float, float] | None
    is_doubtful: bool


class Tick(NamedTuple):
    at: float
    label: str


class Point(NamedTuple):
    entry: Entry
    x: float
    y: float
    # The ends of its interval.
    bottom: float
    top: float
    label: str
    # The side that its label goes on each kind of screen, or "" if all would cover another.
    wide: str = ""
    narrow: str = ""


class Scatter(NamedTuple):
    is_logarithmic: bool
    points: list[Point]
    # Joins the points that none beats on both counts.
    frontier: list[tuple[Point, Point]]
    across: list[Tick]
    up: list[Tick]


class _Box(NamedTuple):
    left: float
    width: float
    y: float

    def fits(self, others: Sequence["_Box"], line: float) -> bool:
        right, near = self.left + self.width, (o for o in others if abs(o.y - self.y) < line)
        covers = any(other.left < right and self.left < other.left + other.width for other in near)
        return not covers and self.left >= 0 and right <= 102 and self.y <= 100


def draw(entries: Sequence[Entry], written: Callable[[float], str]) -> Scatter | None:
    """Earlier entries have the first choice of where their labels go."""
    ends = [end for entry in entries for end in entry.interval or (entry.value,)]
    if not ends or max(map(abs, ends)) > 1e100:
        return None
    across, up = _of_costs([entry.cost for entry in entries]), Scale.ticked(min(ends), max(ends))
    points = [_point(entry, across, up) for entry in entries]
    return Scatter(
        is_logarithmic=across.is_logarithmic,
        points=list(_labelled(points)),
        frontier=list(pairwise(_unbeaten(points))),
        across=[Tick(across.x(tick), written(tick)) for tick in across.ticks],
        up=[Tick(up.y(tick), f"{tick:.6g}") for tick in up.ticks],
    )


def _of_costs(costs: Sequence[float]) -> Scale:
    if 0 < min(costs) * LOGARITHMIC_FROM < max(costs):
        return Scale.logarithmic(min(costs), max(costs))
    return Scale.ticked(0, max(costs))


def _point(entry: Entry, across: Scale, up: Scale) -> Point:
    y, bottom, top = map(up.y, (entry.value, *(entry.interval or (entry.value, entry.value))))
    name = entry.name
    label = name[: LONGEST_LABEL - 1] + "…" if len(name) > LONGEST_LABEL else name
    return Point(entry, across.x(entry.cost), y, bottom, top, label)


def _unbeaten(points: list[Point]) -> Iterator[Point]:
    highest = math.inf
    for point in sorted(points, key=lambda each: (each.x, each.y)):
        if point.y < highest:
            highest = point.y
            yield point


def _labelled(points: list[Point]) -> Iterator[Point]:
    for point, wide, narrow in zip(
        points, _sides(points, WIDE), _sides(points, NARROW), strict=True
    ):
        yield point._replace(wide=wide, narrow=narrow)


def _sides(points: list[Point], room: _Room) -> Iterator[str]:
    taken = [_Box(point.x - room.gap / 2, room.gap, point.y) for point in points]
    for point in points:
        width, lift = len(point.label) * room.letter, room.line * 1.1
        places = {
            "right": _Box(point.x + room.gap, width, point.y),
            "left": _Box(point.x - room.gap - width, width, point.y),
            "above": _Box(point.x - width / 2, width, point.y - lift),
            "below": _Box(point.x - width / 2, width, point.y + lift),
        }
        side = next((side for side, box in places.items() if box.fits(taken, room.line)), "")
        if side:
            taken.append(places[side])
        yield side
