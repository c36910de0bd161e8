"""The figures above a list of episodes."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.http import QueryDict

from charts import figures, histograms
from charts.histograms import Column, Count
from environments.templatetags.environment_tags import exact
from episodes.finding.selections import Found, Match
from episodes.models import OPEN, Status

MOST_LABELS = 6

Change = dict[str, str]


class Chart(NamedTuple):
    # How many episodes were counted, and whether older ones may match too.
    episodes: int
    is_sample: bool
    rewarded: int
    mean: str
    custom: int
    unfinished: list[tuple[str, int]]
    # Whether the labels of `rewards` name edges, and not bars.
    is_ranges: bool
    rewards: list[Column]
    top: str
    others: list[Column]


def chart(found: Found, query: QueryDict) -> Chart:
    """Custom episodes never count toward a score, so they are in none of the figures."""
    counted = [match for match in found.matches if not match.custom]
    rewards = [match.reward for match in counted if match.reward is not None]
    bars = histograms.bars(rewards)
    every = -(-len(bars) // MOST_LABELS)
    rewarded = [
        _rewarded(bar, query, is_labelled=place % every == 0) for place, bar in enumerate(bars)
    ]
    others = _unrewarded(counted, query)
    most = max(bar.episodes for bar in rewarded + others) or 1
    return Chart(
        episodes=len(found.matches),
        is_sample=found.reached is not None,
        rewarded=len(rewards),
        mean=f"{statistics.mean(rewards):.4g}" if rewards else "",
        custom=len(found.matches) - len(counted),
        unfinished=Counter(match.status for match in counted if match.status in OPEN).most_common(),
        is_ranges=any(bar.low != bar.high for bar in bars),
        rewards=histograms.draw(rewarded, most),
        top=figures.brief(bars[-1].high) if bars else "",
        others=histograms.draw(others, most),
    )


def _rewarded(bar: histograms.Bar, query: QueryDict, *, is_labelled: bool) -> Count:
    low, high = exact(bar.low), exact(bar.high)
    title = f"reward {low}"
    if bar.low != bar.high:
        title += f" to {high}" if bar.is_closed else f" to below {high}"
    change = {"reward_min": low, "reward_max" if bar.is_closed else "reward_below": high}
    return Count(
        "gain", figures.brief(bar.low) * is_labelled, title, bar.episodes, _link(query, change)
    )


def _unrewarded(counted: Sequence[Match], query: QueryDict) -> list[Count]:
    statuses = [match.status for match in counted if match.reward is None]
    failed = statuses.count(Status.FAILED)
    unpaid = sum(status not in OPEN for status in statuses) - failed
    return [
        Count(
            "bad", "failed", "failed, with no reward", failed, _link(query, {"status": "failed"})
        ),
        Count(
            "nil", "none", "ended with no reward given", unpaid, _link(query, {"reward": "none"})
        ),
    ]


def _link(query: QueryDict, change: Change) -> str:
    """To the episodes that a bar counted, so a bound that is tighter already stays."""
    narrowed = query.copy()
    narrowed["custom"] = "false"
    for name, value in change.items():
        if name.startswith("reward_") and (current := query.get(name, "").strip()):
            value = (max if name == "reward_min" else min)(value, current, key=float)
        narrowed[name] = value
    return f"?{narrowed.urlencode()}"
