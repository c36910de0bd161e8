import numpy as np
import pytest

from workshop.shaping import comparisons, variance
from workshop.shaping.comparisons import Trial
from workshop.shaping.plans import BASELINES, METHODS, Plan


def drawn(random, function, seed, sizes):
    return [list(random.normal(random.normal(5, function), seed, size)) for size in sizes]


def test_a_split_is_the_textbooks():
    # The mean squares are 32 between the rows and 2 within them.
    assert variance.split([[1, 3], [5, 7], [9, 11]]) == pytest.approx((15, 2))


@pytest.mark.parametrize("sizes", [[2] * 6, [1, 2, 5, 3, 2, 8]])
@pytest.mark.parametrize(("function", "seed"), [(3, 1), (2, 1.5)])
def test_small_samples_average_to_the_known_components(function, seed, sizes):
    random = np.random.default_rng(0)
    splits = [variance.split(drawn(random, function, seed, sizes)) for _ in range(1000)]
    assert np.mean(splits, axis=0) == pytest.approx((function**2, seed**2), rel=0.07)


@pytest.mark.parametrize(("function", "seed", "share"), [(0, 1, 0), (1, 0, 1), (1, 2, 0.2)])
def test_the_seeds_luck_is_not_put_down_to_the_function(function, seed, share):
    scores = drawn(np.random.default_rng(1), function, seed, [2] * 3000)
    assert variance.split(scores).function_share == pytest.approx(share, abs=0.04)


def test_nothing_is_said_where_nothing_can_be():
    assert variance.split([[1, 2, 3]]) is None
    assert variance.split([[1], [2], []]) is None
    assert variance.split([[0.1] * 3] * 7).function_share is None


def trials(*means):
    return [Trial([mean - 0.01, mean + 0.01], calls=2, tokens=10, episodes=100) for mean in means]


def test_methods_are_paired_by_trial():
    means = [0.1, 0.9, 0.3, 0.7, 0.5, 0.2]
    tried = {
        "refined": trials(*means),
        "one-shot": trials(*(mean - 0.05 for mean in means)),
        "best-of-n": trials(*reversed(means)),
        "unshaped": [Trial([mean, 0]) for mean in means],
    }
    refined, worse, same, unshaped = comparisons.compare(tried, True, 100).methods
    assert (refined.mean, refined.lead, refined.p) == (pytest.approx(0.45), None, None)
    assert refined.interval[0] < worse.mean < refined.mean < refined.interval[1]
    assert (worse.lead, worse.p) == pytest.approx((0.05, 2 / 2**6))
    assert (same.lead, same.p) == pytest.approx((0, 1))
    assert refined.function_share > 0.99
    assert refined.function_share + refined.seed_share == pytest.approx(1)
    assert unshaped.function_share is None


def test_returns_that_happen_to_be_small_are_not_taken_for_rates():
    (only,) = comparisons.compare({"given": trials(0.1, 0.9)}, False, 100).methods
    assert only.interval == pytest.approx((0.5 - 12.706 * 0.4, 0.5 + 12.706 * 0.4), abs=0.001)


def test_every_method_may_train_for_as_long():
    plan = Plan(baselines=list(BASELINES))
    spent = {m.name: m.searches * 4 * 500 + plan.final_length(m) for m in plan.compared}
    assert spent == dict.fromkeys(["refined", *BASELINES], 5000)
    assert Plan(reward="").final_length(METHODS["unshaped"]) == 3000


def test_no_seed_is_used_twice():
    plan = Plan(seed=7)
    seeds = [seed for n in range(6) for seed in (plan.probe_seed(n), *plan.final_seeds(n))]
    assert seeds == list(range(7, 25))
