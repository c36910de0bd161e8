"""What every strategy promises."""

import io
import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from tests.training.scheduling.pools import Run, mixed, pool_of
from training.curriculum.scheduling import explanations
from training.curriculum.scheduling.scheduler import STRATEGIES, Scheduler
from training.curriculum.scheduling.shapes import Observation

pytestmark = [
    pytest.mark.parametrize("strategy", STRATEGIES),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
POOL = pool_of([20, 20, 12, 8])
REWARDS = some.none() | some.sampled_from([0, 1]) | some.floats(-1e308, 1e308)


def assert_sound(run):
    choice, tasks = run.choices[-1], run.batches[-1]
    assert len(set(tasks)) == len(tasks) == run.size
    assert run.allowed[tasks].all()
    assert set(choice.relaxed) <= set(explanations.RELAXATIONS)
    for pick in choice.picks:
        assert pick.reason in explanations.REASONS
        assert set() < set(pick.figures) <= set(explanations.FIGURES)
    json.dumps(asdict(choice), allow_nan=False)


@settings(max_examples=30)
@given(
    sizes=some.lists(some.integers(1, 9), min_size=1, max_size=6),
    kind=some.sampled_from(["dense", "sparse", "equal", "none"]),
    groups=some.lists(some.lists(REWARDS, max_size=4), min_size=1, max_size=6),
    seed=some.integers(-(2**70), 2**70),
)
def test_a_batch_is_full_distinct_allowed_and_explained(strategy, sizes, kind, groups, seed):
    run = Run(strategy, pool_of(sizes, kind), 1, seed)
    rng, waiting = np.random.default_rng(abs(seed)), []
    for step in range(8):
        run.allowed = rng.permutation(sum(sizes)) <= rng.integers(sum(sizes))
        run.size = int(rng.integers(run.allowed.sum())) + 1
        run.weights = rng.choice([0, 1e-9, 1, 5], len(sizes)) if rng.random() < 0.4 else None
        run.select()
        assert_sound(run)
        waiting += [Observation(step, i, (*groups[i % len(groups)],)) for i in run.batches[-1]]
        waiting = [waiting[position] for position in rng.permutation(len(waiting))]
        run.scheduler.observe(waiting[::2])
        del waiting[::2]


def test_the_same_seed_and_history_give_the_same_batches(strategy):
    first, again, other = (Run(strategy, POOL, 8, seed).play(6).choices for seed in (1, 1, 2))
    assert first == again
    assert (first == other) == (strategy == "envsched")  # Which draws nothing.


def test_asking_changes_nothing(strategy):
    asked, plain = Run(strategy, POOL, 8).play(3), Run(strategy, POOL, 8).play(3)
    assert asked.ask() == asked.ask()
    assert asked.play(3).choices == plain.play(3).choices


@pytest.mark.parametrize(("kind", "steps"), [("dense", 0), ("dense", 1), ("sparse", 30)])
def test_a_restored_scheduler_goes_on_as_the_saved_one_does(strategy, kind, steps):
    def scaled(step, task):
        return tuple(reward and reward * (step % 7 + 2) for reward in mixed(step, task))

    pool, file = pool_of([14, 14, 8], kind), io.BytesIO()
    run, restored = (Run(strategy, pool, 12, rewards=scaled) for _ in range(2))
    run.play(steps).select()
    np.savez(file, **run.scheduler.state())
    restored.scheduler.restore(dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False)))
    restored.choices, restored.batches = [*run.choices], [*run.batches]
    for each in (run, restored):
        each.play(2).scheduler.observe(each.results(steps))
    assert restored.play(4).choices == run.play(4).choices


def test_a_saved_state_is_a_copy(strategy):
    run = Run(strategy, POOL, 8).play(2)
    state, choice = run.scheduler.state(), run.ask()
    run.play(2)
    run.scheduler, run.batches = Scheduler(strategy, POOL, 0), run.batches[:2]
    run.scheduler.restore(state)
    assert run.ask() == choice


def test_weights_decide_each_environments_share(strategy):
    run = Run(strategy, POOL, 8)
    run.weights = np.array([6, 3, 1, 0.0])
    given = run.play(30).given()
    shares = np.array([4.8, 2.4, 0.8, 0])
    assert (abs(given - shares) < 1).all()
    assert given.mean(axis=0) == pytest.approx(shares, abs=0.07)
    assert not any("weights" in choice.relaxed for choice in run.choices)


def test_an_environment_too_small_for_its_weight_gives_all_and_it_is_said(strategy):
    run = Run(strategy, POOL, 16)
    run.weights = np.array([1, 1, 0, 100.0])
    assert run.play(2).given().tolist() == [[4, 4, 0, 8]] * 2
    assert all("weights" in choice.relaxed for choice in run.choices)


def test_a_batch_larger_than_the_allowed_tasks_is_refused(strategy):
    run = Run(strategy, POOL, 8)
    run.allowed[7:] = False
    with pytest.raises(ValueError, match="batch of 8 from 7 allowed"):
        run.ask()


def test_a_failed_episode_counts_for_nothing(strategy):
    def scored(step, task):
        return tuple(reward for reward in mixed(step, task) if reward is not None)

    with_failures, without = (Run(strategy, POOL, 8, rewards=r).play(8) for r in (mixed, scored))
    assert with_failures.choices == without.choices


def test_a_declared_range_changes_no_choice(strategy):
    def stretched(step, task):
        return tuple(None if r is None else 64 * r - 16 for r in mixed(step, task))

    unit = Run(strategy, pool_of([20, 20], declared=(0, 1)), 8)
    wide = Run(strategy, pool_of([20, 20], declared=(-16, 48)), 8, rewards=stretched)
    assert unit.play(8).choices == wide.play(8).choices


@pytest.mark.parametrize("top", [1, 500])
def test_all_but_random_come_to_prefer_tasks_whose_rewards_vary(strategy, top):
    def rewards(_, task):
        return (0, top) * 4 if task % 4 == 0 else (top * (task % 2),) * 8

    late = np.array(Run(strategy, POOL, 8, rewards=rewards).play(40).batches[15:])
    assert ((late % 4 == 0).mean() > 0.4) == (strategy != "random")


def test_without_results_it_still_goes_round_the_pool(strategy):
    run = Run(strategy, pool_of([6, 6]), 4)
    for _ in range(40):
        run.select()
    assert len(np.unique(run.batches)) == 12


@pytest.mark.slow
def test_a_long_run_stays_sound_and_its_state_stops_growing(strategy):
    run, sizes = Run(strategy, POOL, 4).play(20), []
    run.allowed[:20] = False
    for steps in (400, 2000):
        sizes.append(sum(part.nbytes for part in run.play(steps).scheduler.state().values()))
    run.allowed[:] = True
    assert_sound(run.play(1))
    assert sizes[1] <= 1.05 * sizes[0]
