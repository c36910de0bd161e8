import numpy as np
import pytest

from tests.training.scheduling.pools import placed
from training.curriculum.scheduling.rewards import Scale
from training.curriculum.scheduling.shapes import Observation

UNDECLARED = np.nan, np.nan


def measured(declared, *groups, others=()):
    pool = placed([0, 1], np.eye(2))
    pool.ranges[:] = declared
    scale = Scale(pool)
    scale.groups([Observation(0, 1, others)])
    *_, [last] = (scale.groups([Observation(0, 0, rewards)]) for rewards in groups)
    return last


@pytest.mark.parametrize(
    ("declared", "groups", "mean", "variance"),
    [
        ((0, 1), [(1, None, 1, None)], 1, 0),
        ((0, 1), [(0, None, 1)], 0.5, 0.25),
        ((-10, 10), [(0, 10)], 0.75, 1 / 16),
        ((0, 1), [(-3, 7)], 0.5, 0.25),
        ((2, 2), [(2, 2)], 0.5, 0),
        (UNDECLARED, [(0.25, 0.75)], 0.5, 1 / 16),
        (UNDECLARED, [(0, 100), (25, 75)], 0.5, 1 / 16),
        (UNDECLARED, [(-1.7e308, 1.7e308)], 0.5, 0.25),
        (UNDECLARED, [(40, 40)], 0.5, 0),
    ],
)
def test_scored_rewards_are_brought_into_the_unit_range(declared, groups, mean, variance):
    group = measured(declared, *groups)
    assert (group.mean, group.variance) == pytest.approx((mean, variance))


def test_a_lone_value_is_placed_by_the_other_environments():
    assert measured(UNDECLARED, (100, 100), others=(0, 50)).mean == 1


def test_equal_rewards_have_no_variance_at_all():
    assert measured((0, 1), (0.1,) * 7).variance == 0


def test_a_group_of_failures_is_no_observation():
    assert Scale(placed([0], [[1]])).groups([Observation(0, 0, (None, None))]) == []
