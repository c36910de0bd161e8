import json
import math
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from episodes.rewards.advantages import Outcome, compare

FAILED, PROVOKED = Outcome(None), Outcome(None, provoked=True)
LARGEST = sys.float_info.max

rewards = st.floats(allow_nan=False, allow_infinity=False)
outcomes = st.lists(rewards.map(Outcome) | st.sampled_from([FAILED, PROVOKED]), max_size=12)


def of(*members):
    return compare([each if isinstance(each, Outcome) else Outcome(each) for each in members])


@pytest.mark.parametrize(
    ("members", "advantages", "mean", "variance"),
    [
        ([1, 0], [1, -1], 0.5, 0.25),
        ([2, 4, 4, 4, 5, 5, 7, 9], [-1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2], 5, 4),
        ([1, FAILED, 0], [1, None, -1], 0.5, 0.25),
        ([-1, -5, PROVOKED], [1, -1, -2], -3, 4),
        ([0, 0, PROVOKED], [0, 0, -1], 0, 0),
        ([0.7, FAILED], [0, None], 0.7, 0),
        ([FAILED, FAILED], [None, None], None, None),
        ([FAILED, PROVOKED], [None, -1], None, None),
        ([LARGEST, -LARGEST], [1, -1], 0, None),
    ],
)
def test_figures_worked_out_on_paper(members, advantages, mean, variance):
    assert of(*members) == (pytest.approx(advantages, abs=1e-5), mean, variance)


def test_a_difference_that_is_only_rounding_teaches_nothing():
    assert of(0.1 + 0.2, 0.3).advantages == pytest.approx([0, 0], abs=1e-9)


@given(rewards, st.integers(1, 12))
@example(0.1, 3)
@example(LARGEST, 3)
def test_equal_rewards_give_exact_zeros(reward, size):
    assert of(*[reward] * size) == ([0] * size, reward, 0)


@given(outcomes)
@example([Outcome(LARGEST), *[Outcome(-LARGEST)] * 11, PROVOKED])
def test_any_rewards_give_advantages_that_are_json_balanced_and_in_order(members):
    figures = compare(members)
    json.dumps(figures, allow_nan=False)
    pairs = zip(members, figures.advantages, strict=True)
    scored = sorted((each.reward, gain) for each, gain in pairs if each.reward is not None)
    gains = [gain for _, gain in scored]
    assert gains == sorted(gains)
    assert math.fsum(gains) == pytest.approx(0, abs=1e-9)


@given(outcomes)
def test_a_fault_changes_nothing_for_the_others_and_a_provoked_one_is_last(members):
    before = compare(members)
    *same, failed, provoked = (after := of(*members, FAILED, PROVOKED)).advantages
    assert after._replace(advantages=same) == before
    assert failed is None
    scored = [gain for each, gain in zip(members, same, strict=True) if each.reward is not None]
    assert provoked < min([0, *scored])
