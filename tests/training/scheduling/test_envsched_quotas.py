import numpy as np
import pytest

from tests.training.scheduling.pools import Run, pool_of
from training.curriculum.scheduling.envsched.quotas import Quotas
from training.curriculum.scheduling.strategy import Request


def test_the_caps_hold_however_much_an_environment_promises():
    pool = pool_of([12] * 33)
    run = Run("envsched", pool, 64, rewards=lambda _, task: (0, int(pool.environment[task] < 3)))
    given = run.play(9).given()
    assert (given[0].max(), given.max()) == (2, 4)
    assert (given[:-2] + given[1:-1] + given[2:]).max() == 11
    for step in range(7):
        assert not set.intersection(*map(set, run.batches[step : step + 3]))
    assert not any(choice.relaxed for choice in run.choices)


def test_few_environments_get_larger_caps_and_it_is_said():
    run = Run("envsched", pool_of([80] * 3), 64).play(4)
    assert [choice.relaxed for choice in run.choices] == [["scaled_caps"]] * 4
    assert run.given().max() <= 24  # 4 * 18 / 3


def test_a_batch_of_the_whole_pool_says_which_rules_it_broke():
    run = Run("envsched", pool_of([7, 1]), 8).play(3)
    assert run.choices[2].relaxed == ["scaled_caps", "three_step_cap", "step_cap", "repeat_limit"]


def test_rules_give_way_in_their_order():
    request = Request(1, 64, np.ones(20, bool), None, np.random.default_rng(0))
    quotas = Quotas(pool_of([1] * 20), request, recent=np.zeros(20, int))
    quotas.free[5:] = False
    for task, rule in enumerate(["repeat_limit", "step_cap", "three_step_cap"]):
        quotas.rules[rule][task] = False
    order, reports = [], []
    for _ in range(5):
        [task] = quotas.eligible(progressing=np.arange(20) != 3)
        quotas.take(task)
        order.append(task)
        reports.append(quotas.report()[-1:])
    assert order == [4, 3, 2, 1, 0]
    assert reports == [[], ["progress_filter"], ["three_step_cap"], ["step_cap"], ["repeat_limit"]]


def test_a_paused_task_is_covered_but_not_exploited():
    run = Run("envsched", pool_of([10] * 4), 8).play(60)
    paused = {
        pick.reason
        for choice in run.choices
        for pick in choice.picks
        if pick.task in choice.paused and "progress_filter" not in choice.relaxed
    }
    assert paused == {"coverage"}


@pytest.mark.parametrize("rewards", [(None, None), ()])
def test_a_choice_is_counted_apart_from_its_result(rewards):
    run = Run("envsched", pool_of([2]), 2, rewards=lambda *_: rewards).play(2)
    figures = run.ask().picks[0].figures
    assert (figures["times_chosen"], figures["groups"]) == (2, 0)
