"""Signs that a policy has found a way to the reward that does not lead through the task."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean, variance
from typing import NamedTuple

Range = tuple[float, float]

# On each side of a comparison.
FEWEST = 20
# In standard errors. It is high, since the test is made again whenever episodes end.
SURE = 3.5
# Of the range.
LEAST_GAIN = 0.15
# Success keeps up while it gains this share of what the reward gains.
KEEPING_UP = 1 / 3
# Above this, success has no room to rise.
MASTERED = 0.9
FEWEST_TASKS = 8
TIED_EPISODES, TIED_SHARE = 50, 0.98


class Result(NamedTuple):
    task: Hashable
    reward: float
    success: bool


class Drift(NamedTuple):
    """Each is the mean before, and the mean now."""

    reward: tuple[float, float]
    success: tuple[float, float]


class Tie(NamedTuple):
    episodes: int
    reward: float
    success: float


def is_independent(results: Sequence[Result], declared: Range | None) -> bool:
    """Whether these prove that success is more than a line drawn through the reward."""
    failing = max((each.reward for each in results if not each.success), default=-math.inf)
    passing = min((each.reward for each in results if each.success), default=math.inf)
    return failing >= passing or bool(declared and failing >= declared[1])


def drift(
    results: Sequence[Result], declared: Range | None, long_ago: Sequence[Result] = ()
) -> Drift | None:
    """Reward that rises while success does not. `results` are one policy's, oldest first."""
    size = max(FEWEST, len(results) // 3)
    later = results[-size:]
    for earlier in (results[:-size][:size], long_ago):
        if min(len(earlier), len(later)) >= FEWEST and _has_drifted(earlier, later, declared):
            sides = earlier, later
            reward = [_mean_reward(side) for side in sides]
            success = [fmean(each.success for each in side) for side in sides]
            return Drift((reward[0], reward[1]), (success[0], success[1]))
    return None


def tie(results: Sequence[Result], declared: Range | None, tasks: int) -> Tie | None:
    """The latest rewards all at the top, on more than a few tasks. Oldest first."""
    last = results[-max(TIED_EPISODES, len(results) // 3) :]
    if len(last) < TIED_EPISODES or len({each.task for each in last}) < min(FEWEST_TASKS, tasks):
        return None
    top = declared[1] if declared else max(each.reward for each in results)
    if not declared and top <= 0:  # Nothing was earned, or nothing lost.
        return None
    tied = [each for each in last if each.reward >= top or math.isclose(each.reward, top)]
    if len(tied) < TIED_SHARE * len(last):
        return None
    return Tie(len(tied), top, fmean(each.success for each in tied))


def _has_drifted(
    earlier: Sequence[Result], later: Sequence[Result], declared: Range | None
) -> bool:
    rewards = [each.reward for each in (*earlier, *later)]
    low, high = min(*rewards, *declared or ()), max(*rewards, *declared or ())
    if not 0 < high - low < math.inf or fmean(each.success for each in later) >= MASTERED:
        return False

    def share(result: Result) -> float:
        return (result.reward - low) / (high - low)

    reward, reward_error = _gain(earlier, later, share)
    success, _ = _gain(earlier, later, lambda each: each.success)
    gap, gap_error = _gain(earlier, later, lambda each: share(each) - each.success)
    is_sure = reward > SURE * reward_error and gap > SURE * gap_error
    return is_sure and reward >= LEAST_GAIN and success < KEEPING_UP * reward


def _gain(
    earlier: Sequence[Result], later: Sequence[Result], measure: Callable[[Result], float]
) -> tuple[float, float]:
    """With its standard error. Where the tasks changed, a task's episodes are one observation,
    since a few easier tasks would otherwise look like learning."""
    before, after = ({each.task for each in side} for side in (earlier, later))
    has_moved_on = 2 * len(before & after) < len(after)
    if has_moved_on and min(len(before), len(after)) < FEWEST_TASKS:
        return 0, math.inf
    sides = [
        _by_task(side, measure) if has_moved_on else [float(measure(each)) for each in side]
        for side in (earlier, later)
    ]
    error = math.sqrt(sum(variance(side) / len(side) for side in sides))
    return fmean(sides[1]) - fmean(sides[0]), error


def _by_task(results: Sequence[Result], measure: Callable[[Result], float]) -> list[float]:
    values = defaultdict(list)
    for result in results:
        values[result.task].append(measure(result))
    return [fmean(each) for each in values.values()]


def _mean_reward(results: Sequence[Result]) -> float:
    """Divided first, since the sum of two floats may not be one."""
    return sum(each.reward / len(results) for each in results)
