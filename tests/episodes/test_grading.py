import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments.manifest import Verifier
from episodes.rewards.grading import Tally
from episodes.shapes import Message


def grade(*rewards, finished=True, metadata=None, **verifier):
    tally = Tally(Verifier(**verifier))
    for reward in rewards:
        tally.add([Message("tool", [], reward=reward, metadata=metadata)])
    return tally.grade(finished=finished)


@given(st.lists(st.none() | st.integers(-1000, 1000), min_size=1).filter(any))
def test_rewards_are_summed_or_the_last_is_taken_and_never_clipped(rewards):
    given = [reward for reward in rewards if reward is not None]
    assert grade(*rewards, range=(0, 1)).reward == sum(given)
    assert grade(*rewards, total="last").reward == given[-1]


def test_no_reward_is_invented_for_a_finished_episode():
    assert grade(None, range=(0, 1)) == (None, None)


def test_leaving_before_any_reward_earns_zero_and_is_no_success():
    assert grade(None, finished=False, range=(-1, 1)) == (0, False)


def test_leaving_never_earns_the_top_of_a_range():
    assert grade(None, finished=False, range=(-1, 0)) == (-1, False)
    assert grade(None, finished=False, range=(-10, -1)) == (-10, False)


@pytest.mark.parametrize(
    ("rewards", "options", "success"),
    [
        ([1], {}, None),
        ([0.1] * 10, {"range": (0, 1)}, True),
        ([0.99], {"range": (0, 1)}, False),
        ([1], {"range": (0, 1), "metadata": {"success": False}}, False),
        ([0], {"metadata": {"success": True}}, True),
        ([0], {"metadata": {"success": "yes"}}, None),
    ],
)
def test_success_is_reported_or_is_the_top_of_the_range(rewards, options, success):
    assert grade(*rewards, **options).success is success
