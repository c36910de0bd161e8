"""Intervals, pass rates and paired tests. Each value given here is one task's mean.

NumPy and SciPy are imported on first use, since they would slow the start of every process.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ALPHA = 0.05
# With no more differences than this, every way of flipping their signs is tried.
ENUMERATED = 12
# Means of the same rewards, added in another order, differ by less than this share.
ROUNDING = 1e-12

Interval = tuple[float, float]
ByTask = Mapping[int, float]


class Paired(NamedTuple):
    """The first model less the second, over the tasks that both have a score for."""

    tasks: int
    difference: float
    p: float

    @property
    def significant(self) -> bool:
        return self.p < ALPHA


class Place(NamedTuple):
    rank: int
    tied_with: list[int]


def mean(values: Sequence[float]) -> float:
    unit = _unit(values)
    return math.fsum(value / unit for value in values) / len(values) * unit


def interval(values: Sequence[float], bounds: Interval | None) -> Interval | None:
    """For the mean. None where nothing can be said: no values, or no bounds and no spread."""
    if not values:
        return None
    least, most = min(values), max(values)
    if bounds is None and not 0 <= least <= most <= 1:
        return student(values)
    low, high = bounds or (0, 1)
    low, high = min(low, least), max(high, most)
    shares = [share(value, (low, high)) for value in values]
    lower, upper = _lower_limit(shares), 1 - _lower_limit([1 - each for each in shares])
    return low * (1 - lower) + high * lower, low * (1 - upper) + high * upper


def student(values: Sequence[float]) -> Interval | None:
    """For the mean of values that have no bounds. None where they have no spread."""
    from scipy.special import stdtrit

    if min(values) == max(values):
        return None
    count, centre, unit = len(values), mean(values), _unit(values)
    squares = math.fsum((value / unit - centre / unit) ** 2 for value in values)
    margin = float(stdtrit(count - 1, 1 - ALPHA / 2)) * math.sqrt(squares / (count - 1) / count)
    low, high = centre - margin * unit, centre + margin * unit
    return (low, high) if math.isfinite(low) and math.isfinite(high) else None


def share(value: float, bounds: Interval) -> float:
    """0 at the low end, and 1 at the high."""
    low, high = bounds
    return (value / 2 - low / 2) / (high / 2 - low / 2)


def interval_of_average(groups: Sequence[Sequence[tuple[float, Interval]]]) -> Interval:
    """For the mean of scores, each with its interval, where the groups are independent.

    Margins add in full within a group, and in quadrature between groups.
    """
    scores = [score for group in groups for score, _ in group]
    below = math.hypot(*(sum(score - low for score, (low, _) in group) for group in groups))
    above = math.hypot(*(sum(high - score for score, (_, high) in group) for group in groups))
    return mean(scores) - below / len(scores), mean(scores) + above / len(scores)


def pass_at(k: int, attempts: int, passes: int) -> float:
    """The chance that some one of k attempts passes, estimated without bias."""
    return 1 - pass_all(k, attempts, attempts - passes)


def pass_all(k: int, attempts: int, passes: int) -> float:
    """The chance that all k do, which is written pass^k."""
    return math.comb(passes, k) / math.comb(attempts, k)


def paired(first: ByTask, second: ByTask) -> Paired:
    rows, unit = _matrix([first, second])
    return _paired(rows[0] - rows[1], unit)


def places(scores: Sequence[float], by_task: Sequence[ByTask]) -> list[Place]:
    """A rank is one more than the number of models that are significantly better.

    Where tasks are missing, those in common may favour the lower score. That is a tie too.
    """
    rows, unit = _matrix(by_task)
    ranks = [1] * len(scores)
    ties: list[list[int]] = [[] for _ in scores]
    for one, other in combinations(range(len(scores)), 2):
        test = _paired(rows[one] - rows[other], unit)
        better, worse = (one, other) if test.difference > 0 else (other, one)
        if test.significant and scores[better] > scores[worse]:
            ranks[worse] += 1
        else:
            ties[one].append(other)
            ties[other].append(one)
    return [Place(*each) for each in zip(ranks, ties, strict=True)]


def _unit(values: Sequence[float]) -> float:
    """A power of two to divide by, so that no sum or square overflows and nothing is rounded."""
    return math.ldexp(1, math.frexp(max(map(abs, values), default=1))[1] - 1)


def _lower_limit(shares: Sequence[float]) -> float:
    """Gaffke's bound: a low quantile of the tasks' mean under random weights, with one more at 0.

    Two values with the same mean, variance and skew stand in for the tasks, which makes it a beta
    distribution's quantile. For values of 0 and 1 this is exactly the limit of Clopper and Pearson.
    """
    from scipy.special import betaincinv

    points = [*shares, 0.0]
    count, centre = len(points), math.fsum(points) / len(points)
    deviation = math.sqrt(math.fsum((each - centre) ** 2 for each in points) / count)
    if not deviation:
        return 0.0
    skew = math.fsum(((each - centre) / deviation) ** 3 for each in points) / count
    high_share = (1 - skew / math.hypot(skew, 2)) / 2
    gap = deviation / math.sqrt(high_share * (1 - high_share))
    quantile = float(betaincinv(high_share * count, (1 - high_share) * count, ALPHA / 2))
    return max(0.0, centre - gap * (high_share - quantile))


def _matrix(by_task: Sequence[ByTask]) -> tuple["NDArray[np.float64]", float]:
    """A row for each model, in the unit returned, with NaN where it has no score."""
    import numpy as np

    tasks = sorted(set().union(*by_task))
    rows = np.array([[each.get(task, math.nan) for task in tasks] for each in by_task])
    unit = _unit([float(np.nanmax(np.abs(rows), initial=0))])
    return rows / unit, unit


def _paired(differences: "NDArray[np.float64]", unit: float) -> Paired:
    import numpy as np

    common = differences[~np.isnan(differences)]
    if not len(common):
        return Paired(0, 0.0, 1.0)
    return Paired(len(common), float(common.mean()) * unit, _p_value(common))


def _p_value(differences: "NDArray[np.float64]") -> float:
    """Two-sided, by flipping signs where that can be done exactly, and else by Student's t."""
    import numpy as np
    from scipy.special import bdtr, stdtr

    unequal = differences[np.abs(differences) > ROUNDING]
    sizes, count = np.abs(unequal), len(unequal)
    if not count:
        return 1.0
    if np.ptp(sizes) <= ROUNDING:  # As with one rollout that is right or wrong: McNemar's test.
        wins = int((unequal > 0).sum())
        return min(1.0, 2 * float(bdtr(min(wins, count - wins), count, 0.5)))
    if count <= ENUMERATED:
        sums = np.zeros(1)
        for size in sizes:
            sums = np.concatenate([sums + size, sums - size])
        return float((np.abs(sums) >= abs(unequal.sum()) - ROUNDING).mean())
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    return 2 * float(stdtr(len(differences) - 1, -abs(differences.mean()) / error))
