"""Each stage on a case small enough to work out on paper."""

from math import exp, log, sqrt

import numpy as np
import pytest
from pytest import approx

from tests.training.scheduling.pools import Run, group, placed
from training.curriculum.scheduling.envsched import scores
from training.curriculum.scheduling.envsched.forecasts import Forecasts, inputs
from training.curriculum.scheduling.envsched.history import Evidence, History, measures
from training.curriculum.scheduling.envsched.neighbours import Neighbours
from training.curriculum.scheduling.envsched.progress import Progress
from training.curriculum.scheduling.envsched.redundancy import Redundancy
from training.curriculum.scheduling.similarity import Similarity

# Their similarities to the first are 1, 0.8, 0.6 and 0.
FAN = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]])


@pytest.mark.parametrize(
    ("rewards", "variance", "mean", "dispersion"),
    [
        ((0, 0, 0, 1), 3 / 16, 0.25, 1),
        ((0.25, 0.75), 1 / 16, 0.5, 0.25),
        ((0, 0.01), 0.000025, 0.005, 0.0025),  # m(1 - m) is under its floor.
        ((0.7,), 0, 0.7, 0),
    ],
)
def test_a_group_has_three_measures(rewards, variance, mean, dispersion):
    assert measures(group(0, 0, *rewards)) == approx((variance, mean, dispersion))


def test_old_groups_fade_and_move_to_the_present_level():
    history = History(4)
    history.add([group(0, 0, 0), group(0, 1, 0.4), group(2, 0, 0.6), group(2, 2, 1)])
    evidence = history.evidence(now=4, half_life=2)
    # The steps average 0.2 and 0.8, and weigh 1/4 and 1/2. So they move by +0.4 and -0.2.
    assert evidence.level[1] == approx(0.6)
    assert evidence.weight == approx([0.75, 0.25, 0.5, 0])
    assert evidence.own[:, 1] == approx([0.4, 0.8, 0.8, 0.6])


def test_a_moved_variance_stays_within_its_bounds():
    history = History(4)
    history.add([group(0, 0, 0, 1), group(0, 1, 0, 0), group(1, 2, 0, 1), group(1, 3, 0, 1)])
    # The level is (1/8 + 2/4) / 3 = 5/24, which lifts the first step by 2/24.
    assert history.evidence(2, 1).own[:, 0] == approx([0.25, 2 / 24, 5 / 24, 5 / 24])


def test_a_group_too_old_to_weigh_anything_is_still_known():
    history = History(3)
    history.add([group(0, 0, 0.2), group(0, 1, 0.4), group(5000, 2, 0.5)])
    evidence = history.evidence(5001, 2)
    assert evidence.weight[0] == 0
    assert evidence.own[:, 1] == approx([0.4, 0.6, 0.5])


def test_neighbours_vote_by_distance_and_reliability():
    neighbours = Neighbours(Similarity(FAN), 2)
    neighbours.offer(np.arange(3), np.arange(4))
    own = np.outer([0.9, 0.2, 0.1, 0.9], np.ones(3))
    evidence = Evidence(np.full(3, 0.05), np.array([1, 9, 0.01, 1]), own)
    # Distances of 0.2 and 0.4 give a bandwidth of 0.3. The weights are clipped to 3 and 0.1.
    near, far = exp(-0.04 / 0.18) * sqrt(3), exp(-0.16 / 0.18) * sqrt(0.1)
    [said] = scores.propagate(neighbours, [evidence])
    assert said[0] == approx((0.2 * near + 0.1 * far + 2 * 0.05) / (near + far + 2))
    assert said[3] == approx(0.05)  # Its list is empty.


def test_the_bandwidth_has_a_floor():
    weights = scores.kernel(np.array([[0, 0.01, 0.05]]), np.ones((1, 3), bool))
    assert weights[0] == approx([1, exp(-0.02), exp(-0.5)])


def test_of_equally_near_neighbours_the_earliest_are_kept_and_none_of_the_family():
    neighbours = Neighbours(Similarity(np.ones((6, 1))), 2, family=np.array([0, 0, 1, 1, 1, 1]))
    for newcomer in (5, 1, 3, 4, 2):
        neighbours.offer(np.arange(6), np.array([newcomer]))
    assert neighbours.lists(np.array([0]))[0].tolist() == [[2, 3]]


def test_own_history_is_blended_with_both_relations():
    evidence = Evidence(np.zeros(3), np.array([1.0, 0]), np.full((2, 3), 0.9))
    blended = scores.blend(evidence, np.full((2, 3), 0.2), np.full((2, 3), 0.4))
    assert blended[:, 0] == approx([(0.9 + 2 * 0.3) / 3, 0.3])


def test_ties_share_their_percentile():
    assert scores.percentile(np.array([5.0, 1, 5, 9])) == approx([0.5, 0.125, 0.5, 0.875])
    assert scores.percentile(np.array([3.0])) == [1]


def test_two_ranks_are_mixed_and_read_off_the_variances():
    estimates = np.array([[0.1, 0.5, 1], [0.2, 0.5, 0.1]])
    # The first ranks 1/4 by variance and 3/4 by frontier: 0.425 in all. The second has 0.575.
    assert scores.fused_variance(estimates) == approx([0.1425, 0.1575])


def test_only_a_decline_is_corrected_for():
    assert scores.corrected(np.array([0.2, 0.1]), np.array([0.1, 0.2])) == approx([0.15, 0.1])


def test_a_task_like_one_in_the_batch_loses_to_a_slightly_worse_one():
    redundancy = Redundancy(Similarity(FAN), np.zeros(4, int), 0.08)
    score = np.array([1, 0.9, 0.88, 0.85])
    assert redundancy.take_best(np.arange(4), score) == 0
    assert redundancy.take_best(np.arange(1, 4), score) == 3  # 0.85, against 0.836 and 0.832.
    assert redundancy.take_best(np.arange(1, 3), score) == 1  # 0.836, against 0.816.


def test_a_transition_starts_from_five_numbers():
    assert inputs(group(7, 0, 0, 1), ordinal=2) == approx([1, 0.5, 0.25, 0.25, 7, log(3)])


def test_a_forecast_is_a_ridge_fit_to_96_transitions_that_have_ended():
    forecasts = Forecasts(environments=2)
    low, high = [1, 0.2, 0, 0, 0, 0, 0.3], [1, 0.4, 0, 0, 0, 0, 0.7]
    forecasts.add(np.array([low, high] * 47), np.zeros(94, int), ended=1)
    forecasts.add(np.array([low, high]), np.zeros(2, int), ended=2)
    starts, homes = np.array([high[:-1], [1, 0.9, 0, 0, 0, 0]]), np.array([1, 0])
    assert np.isnan(forecasts.predict(2, starts, homes)).all()
    # The input standardises to -1 and 1, so the slope is 96 * 0.2 / (96 + 10).
    assert forecasts.predict(3, starts, homes) == approx([0.5 + 19.2 / 106, 1])


def test_progress_shrinks_to_the_environment_and_the_neighbours():
    progress = Progress(placed([0, 0, 1, 1], FAN), Similarity(FAN))
    for task, step, residual in [(0, 0, 0.4), (0, 10, -0.2), (0, 20, 0.1), (1, 20, -0.3)]:
        progress.record(task, step, residual)
    progress.record(2, 10, 0.2)
    progress.record(3, 20, 0.9)  # It is not similar at all.
    progress.neighbours.offer(np.arange(4), np.arange(4))
    # At step 30, residuals of steps 0, 10 and 20 weigh 1/8, 1/4 and 1/2.
    total, weight = 0.05 - 0.05 + 0.05, 0.875
    of_home = (total - 0.15) / (weight + 0.5)
    near, far = 0.64 * sqrt(0.5) * 0.5, 0.36 * sqrt(0.25) * 0.25
    nearby = (-0.3 * near + 0.2 * far) / (near + far)
    judged = progress.at(30)
    assert judged[0] == approx((total + 1.5 * (of_home + nearby)) / (weight + 3))
    assert np.isnan(judged[1:]).all()


def test_the_first_batch_takes_the_centre_and_then_the_farthest_from_it():
    [choice] = Run("envsched", placed([0, 0, 0], FAN[[0, 1, 3]]), 2).play(1).choices
    assert [(pick.task, pick.reason, pick.figures) for pick in choice.picks] == [
        (1, "central", {"centrality": approx((0.8 + 1 + 0.6) / 3)}),
        (2, "novel", {"novelty": approx(0.4)}),
    ]


def test_with_too_many_environments_the_first_batch_starts_from_the_oddest():
    assert Run("envsched", placed([0, 1, 2], FAN[[0, 1, 3]]), 2).play(1).batches == [[2, 0]]


def test_an_exploited_score_is_its_rank_less_repeats_and_redundancy():
    run = Run("envsched", placed([0, 0, 1, 1], FAN), 2).play(6)
    covered, exploited = (pick.figures for pick in run.ask().picks)
    assert covered["score"] == covered["variance_rank"]
    discounted = exploited["variance_rank"] / sqrt(1 + exploited["times_chosen"] / 16)
    assert exploited["times_chosen"] > 0
    assert exploited["score"] == approx(discounted - 0.08 * exploited["redundancy"])
