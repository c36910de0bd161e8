"""Signs of hacking, on seeded runs of policies that cheat and that do not."""

import random

import pytest

from episodes.health import hacking
from episodes.health.hacking import Result

RANGE = 0, 1


def run(seed, policy, episodes=480, group=8):
    """`policy` takes chance, how far the run is, and how easy the task is."""
    chance, results = random.Random(seed), []
    for task in range(episodes // group):
        ease, far = chance.uniform(-0.25, 0.25), task * group / episodes
        results += [Result(task, *policy(chance, far, ease)) for _ in range(group)]
    return results


def stagnant(chance, far, ease):
    success = chance.random() < 0.3 + ease
    return 0.5 * success + 0.25 + ease * chance.random(), success


def learner(chance, far, ease):
    success = chance.random() < 0.25 + 0.5 * far + ease
    return 0.7 * success + 0.3 * far * chance.random(), success


def grows_quicker(chance, far, ease):
    return 0.3 + 0.6 * far, chance.random() < 0.99


def cheat(chance, far, ease):
    success = chance.random() < 0.3 + ease
    return float(success or chance.random() < 1.5 * far - 0.3), success


@pytest.mark.parametrize("policy", [stagnant, learner, grows_quicker])
def test_an_honest_policy_raises_no_alarm_however_often_it_is_looked_at(policy):
    runs = [run(seed, policy) for seed in range(60)]
    looks = [results[:end] for results in runs for end in range(40, 481, 40)]
    assert not any(hacking.drift(each, RANGE) or hacking.tie(each, RANGE, 60) for each in looks)


def test_reward_that_rises_without_success_is_found():
    found = [hacking.drift(run(seed, cheat), RANGE) for seed in range(60)]
    assert sum(map(bool, found)) >= 57
    reward, success = found[0]
    assert reward[1] - reward[0] > 0.3 > success[1] - success[0]


def test_a_rise_that_is_over_shows_against_episodes_from_long_ago():
    early, late = (run(0, lambda c, _, ease, far=far: cheat(c, far, ease)) for far in (0, 0.8))
    assert not hacking.drift(late, RANGE)
    assert hacking.drift(late, RANGE, early)


@pytest.mark.parametrize(
    ("reward", "declared", "tasks", "is_tied"),
    [
        (1, RANGE, 60, True),
        (7, None, 60, True),
        (0.5, RANGE, 60, False),
        (0, None, 60, False),
        (1, RANGE, 2, False),
    ],
)
def test_a_tie_has_to_be_at_the_top_and_on_many_tasks(reward, declared, tasks, is_tied):
    results = [Result(n % tasks, reward, n % 3 == 0) for n in range(60)]
    assert bool(hacking.tie(results, declared, 100)) == is_tied


def test_success_that_follows_from_the_reward_is_no_signal():
    rewards = [n / 10 for n in range(11)]
    for mark in (0.5, 1):
        assert not hacking.is_independent([Result(0, r, r >= mark) for r in rewards], RANGE)
    assert hacking.is_independent([Result(0, r, False) for r in rewards], RANGE)
    assert hacking.is_independent(run(0, cheat), None)


def test_rewards_too_large_to_add_break_nothing():
    results = [Result(n % 10, (-1e308, 1e308)[n >= 30], False) for n in range(60)]
    assert not hacking.drift(results, None)
