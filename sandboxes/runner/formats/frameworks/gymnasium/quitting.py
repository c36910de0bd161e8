"""What an episode is charged for being cut short.

Where each step costs, an agent that never acts would beat one that reaches the goal. No environment
says what its steps cost, so random play of another copy finds out.
"""

import contextlib
import statistics
from collections.abc import Callable, Iterator
from typing import Any

from .. import plays
from .bonuses import Function, shaper

TRIAL_STEPS = 200
ASSUMED_LIMIT = 1000  # The hub's own default.


def cost(
    make: Callable[[], Any], steps: int, limit: int | None, function: Function | None
) -> float:
    """A usual step for each that was left, and the worst ending. Neither is ever a gain."""
    trial = list(_random_play(make, function))
    usual = statistics.median_low([reward for reward, is_last in trial if not is_last] or [0.0])
    worst_ending = min((reward for reward, is_last in trial if is_last), default=0.0)
    left = max(0, (limit or ASSUMED_LIMIT) - steps)
    return min(0.0, usual) * left + min(0.0, worst_ending) if left else 0.0


def _random_play(
    make: Callable[[], Any], function: Function | None
) -> Iterator[tuple[float, bool]]:
    """The same for every episode. A crash here is no fault of the one being graded."""
    with make() as env:
        env.action_space.seed(0)
        env.reset(seed=0)
        shaped = shaper(env, function)
        for _ in range(TRIAL_STEPS):
            is_over = True
            with contextlib.suppress(Exception):
                action = env.action_space.sample()
                seen, reward, terminated, truncated, info = env.step(action)
                reward = shaped(action, seen, plays.finite(reward), terminated, truncated, info)
                yield reward, bool(terminated)
                is_over = terminated or truncated
            if is_over:
                env.reset()
                shaped = shaper(env, function)
