"""The strategies on the simulated learner. docs/performance.md has the figures over more seeds."""

from functools import partial

import pytest

from benchmarks.learning.choosers import Control, InProcess
from benchmarks.learning.runs import run
from benchmarks.learning.worlds import WORLDS
from training.curriculum.scheduling.scheduler import DEFAULT

pytestmark = pytest.mark.slow


def outcomes(strategy, world):
    return (run(WORLDS[world], make, seed=0) for make in (partial(InProcess, strategy), Control))


@pytest.mark.parametrize(
    ("strategy", "variance", "environments"), [(DEFAULT, 1.6, 45), ("envsched", 1.15, 44)]
)
def test_partial_credit_varies_more_across_more_environments(strategy, variance, environments):
    chosen, control = outcomes(strategy, "partial")
    assert chosen.variance >= variance * control.variance
    assert chosen.environments >= environments


def test_the_default_wastes_few_groups_on_binary_rewards():
    chosen, control = outcomes(DEFAULT, "binary")
    assert chosen.flat <= 0.25
    assert chosen.skill >= control.skill + 0.8


@pytest.mark.parametrize("world", ["partial", "coin-flips"])
def test_the_default_teaches_more_and_does_not_just_chase_variance(world):
    chosen, control = outcomes(DEFAULT, world)
    assert chosen.skill >= control.skill + 0.1
