"""The fault rate over time, laid out for an SVG. Positions are percentages."""

from typing import NamedTuple

from episodes.health.reports import HealthPeriod

# A few periods take the left of the chart, and not a slab each.
FEWEST_COLUMNS = 12
TOPS = (0.1, 0.2, 0.5, 1)


class Column(NamedTuple):
    period: HealthPeriod
    x: str
    width: str
    middle: str
    # Heights, from the top.
    rate: str
    low: str
    high: str
    is_over: bool


class Chart(NamedTuple):
    columns: list[Column]
    top: float
    threshold: str


def draw(history: list[HealthPeriod], threshold: float) -> Chart:
    """The scale fits the rates. An interval may run off its top."""
    highest = max([threshold, *(period.per_episode.rate or 0 for period in history)])
    top = next((top for top in TOPS if top >= 1.5 * highest), 1)
    width = 100 / max(len(history), FEWEST_COLUMNS)

    def height(share: float) -> str:
        return f"{100 - 100 * min(share / top, 1):.2f}%"

    def column(place: int, period: HealthPeriod) -> Column:
        rate, (low, high) = period.per_episode.rate or 0, period.per_episode.interval or (0, 1)
        across = (f"{width * part:.2f}%" for part in (place, 1, place + 0.5))
        return Column._make((period, *across, *map(height, (rate, low, high)), low > threshold))

    return Chart([column(*each) for each in enumerate(history)], top, height(threshold))
