from math import sqrt

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from tests.training.scheduling.pools import Run, group, placed, pool_of
from training.curriculum.scheduling.contrast.beliefs import HALF_LIFE, Beliefs, contrast
from training.curriculum.scheduling.contrast.traits import traits
from training.curriculum.scheduling.shapes import Pool

FLAT, SPLIT = (0,) * 8, (0, 1) * 4


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ((0.3, 0.3, 0.3), 0),
        ((0, 1), sqrt(1 / 2)),
        ((0, 0, 1, 1), sqrt(1 / 3) * 4 / 6),
        ((0, 0.5, 1), 0.5),
    ],
)
def test_contrast_is_deviation_times_the_share_of_pairs_that_differ(rewards, expected):
    assert contrast(group(0, 0, *rewards)) == approx(expected)


def test_a_forecast_shrinks_a_task_towards_the_others():
    beliefs = Beliefs(placed([0, 0, 0], np.zeros((3, 1))))
    beliefs.add([group(0, 0, 0, 0, 1, 1), group(0, 1, 0, 0, 0, 0)])
    # Three rollouts of evidence each, against three of prior.
    half = sqrt(1 / 3) * 4 / 6 / 2
    prior, expected, doubt = beliefs.forecast(0)
    assert prior == approx([half] * 3)
    assert expected == approx([1.5 * half, 0.5 * half, half])
    assert doubt == approx([half * sqrt(0.5), half * sqrt(0.5), half])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_earlier_group_fades_whichever_comes_first(order):
    beliefs = Beliefs(placed([0], [[1]]))
    groups = group(0, 0, 0, 0.5, 1), group(HALF_LIFE, 0, 1, 1, 1)
    beliefs.add([groups[position] for position in order])
    assert beliefs.weight == approx([2 + 2 * 0.7 / 2])
    assert beliefs.own == approx([0.5 * 0.7 / 2.7])


def test_an_untried_task_is_judged_by_its_like_and_by_its_environment():
    tasks = np.arange(80)
    beliefs = Beliefs(placed(tasks // 40, np.eye(2)[tasks % 2]))
    beliefs.add([group(0, i, *(SPLIT if i < 40 and i % 2 else FLAT)) for i in tasks if i % 40 > 1])
    unlike, like, elsewhere = beliefs.forecast(1).prior[[0, 1, 41]]
    assert like > 1.5 * max(unlike, elsewhere)


def test_traits_keep_the_distances_between_tasks_whether_dense_or_sparse():
    dense = pool_of([50])
    thin = Pool(dense.environment, sparse.csr_matrix(dense.concrete), dense.abstract, dense.ranges)
    centred = [vectors - vectors.mean(axis=0) for vectors in (dense.concrete, dense.abstract)]
    expected = sum(rows @ rows.T / (2 * rows.var(axis=0).sum()) for rows in centred)
    for found in (traits(dense), traits(thin)):
        assert found @ found.T == approx(expected)


def test_three_quarters_of_a_batch_are_of_different_environments():
    pool = pool_of([20] * 16)
    run = Run("contrast", pool, 16, rewards=lambda _, i: FLAT if pool.environment[i] else SPLIT)
    given = run.play(12).given()
    assert (given > 0).sum(axis=1).min() == 12
    assert given[-1, 0] == given.max() == 4


def test_the_cap_gives_way_only_when_it_must():
    run = Run("contrast", pool_of([30, 1, 1, 1]), 12).play(1)
    assert (run.given().tolist(), run.choices[0].relaxed) == ([[9, 1, 1, 1]], ["step_cap"])


def test_a_task_that_always_fails_is_tried_less_than_one_that_is_never_heard_of():
    def tries(heard):
        run = Run("contrast", pool_of([40], "none"), 4)
        run.rewards = lambda _, task: (None,) * 8 if task < 10 else (0, task / 40) * 4
        for step in range(60):
            run.select()
            run.scheduler.observe([each for each in run.results(step) if heard or each.task >= 10])
        return (np.array(run.batches) < 10).sum()

    assert tries(heard=True) < tries(heard=False) / 2


def test_an_outage_costs_a_good_task_little():
    beliefs = Beliefs(placed([0], [[1]]))
    beliefs.add([group(0, 0, *SPLIT)])
    beliefs.add_failure(0, 0)
    assert beliefs.own == approx([contrast(group(0, 0, *SPLIT)) * 7 / 8])


def test_a_task_that_is_never_learnt_gives_way_to_lesser_ones():
    run = Run("contrast", pool_of([60], "none"), 2, rewards=lambda _, i: (0, 0.5 + (i < 2) / 2) * 4)
    held = (np.array(run.play(120).batches) < 2).sum()
    assert 20 < held < 60  # Random gives 8, and greed would give 240.


def test_a_task_that_comes_within_reach_is_found_again():
    def rewards(step, task):
        return SPLIT if task // 4 == (step >= 30) else FLAT

    late = np.array(
        Run("contrast", pool_of([40], "none"), 4, rewards=rewards).play(90).batches[70:]
    )
    assert (late // 4 == 1).mean() > 0.5
