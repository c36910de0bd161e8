"""The fault rate over time, with its intervals and the threshold."""

from datetime import timedelta

from charts import trends
from charts.measures import Measure
from charts.scales import Scale
from charts.trends import Reading, Trend
from environments.models import Release
from episodes.health import behind
from episodes.health.reports import HealthPeriod, ReleaseHealth

FAULT_RATE = Measure(
    "Faults per episode",
    "Bars are 95% intervals, and the dashed line is the threshold.",
    is_share=True,
)


def draw(release: Release, health: ReleaseHealth) -> Trend | None:
    """The scale fits the rates, with room above them."""
    if not (history := health.history):
        return None
    is_a_day = history[-1].until - history[0].since <= timedelta(days=1)

    def reading(period: HealthPeriod) -> Reading:
        rate = period.per_episode
        return Reading(
            over=f"{period.since:%d %b, %H:%M}",
            label=f"{period.since:%H:%M}" if is_a_day else f"{period.since:%d %b}",
            value=rate.rate,
            url=behind.address(release, period, faults=bool(period.faults)),
            interval=rate.interval,
            is_alarming=rate.interval is not None and rate.interval[0] > health.threshold,
        )

    readings = [reading(period) for period in history]
    overall = Reading("", "", health.per_episode.rate, behind.address(release, faults=True))
    highest = max(health.threshold, *(each.value or 0 for each in readings))
    scale = Scale.holding([0.1, min(1.5 * highest, 1)])
    return trends.draw(FAULT_RATE, readings, overall, scale, health.threshold)
