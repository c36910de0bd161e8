"""The running sums, folded history and lazy searches give what the definition gives."""

import numpy as np
import pytest

from tests.training.scheduling.naive import Naive
from tests.training.scheduling.pools import Run, pool_of
from training.curriculum.scheduling import similarity
from training.curriculum.scheduling.envsched.history import HORIZON


def assert_same_figures(run, naive):
    now, strategy = len(run.batches), run.scheduler.strategy
    assert strategy.predict(now)["variance"] == pytest.approx(naive.variance(now), abs=1e-6)
    judged = {i: p for i, p in enumerate(strategy.progress.at(now)) if not np.isnan(p)}
    assert judged == pytest.approx(naive.progress(now), abs=1e-7)
    return judged


@pytest.mark.parametrize(
    "kind", ["dense", *(pytest.param(k, marks=pytest.mark.slow) for k in ("sparse", "none"))]
)
def test_every_batch_is_the_defined_one(kind):
    pool = pool_of([4, 5, 12] * 11 + [1], kind)
    run, naive = Run("envsched", pool, 64), Naive(pool)
    run.allowed[::17] = False
    for step in range(15):
        expected = naive.choose(run.allowed)
        run.play(1)
        assert (run.batches[step], run.choices[step].relaxed) == (expected, [])
        naive.batches.append(expected)
        naive.observe(run.results(step))
    judged = assert_same_figures(run, naive)
    paused = {task for task in judged if judged[task] <= 0 and run.allowed[task]}
    assert set() < paused < set(judged)
    assert set(run.ask().paused) == paused


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("environments", [40, 64, 90])
def test_the_first_batch_is_the_defined_one(kind, environments, monkeypatch):
    monkeypatch.setattr(similarity, "BLOCK", 50)  # As for a pool too large for a table of pairs.
    pool = pool_of([4] * environments, kind)
    run = Run("envsched", pool, 64).play(1)
    assert run.batches[0] == Naive(pool).choose(run.allowed)


def test_folding_old_history_away_changes_no_figure():
    pool = pool_of([10, 10, 4])
    run, naive = Run("envsched", pool, 4).play(10), Naive(pool)
    run.allowed[:8] = False  # Their evidence only ages from here on.
    run.play(HORIZON + 30)
    for step in range(len(run.batches)):
        naive.observe(run.results(step))
    assert len(run.scheduler.strategy.history.task) < sum(map(len, naive.seen.values()))
    assert assert_same_figures(run, naive)


def test_results_in_any_order_predict_the_same_variance():
    pool = pool_of([9, 9, 9])
    run, naive = Run("envsched", pool, 6), Naive(pool)
    for _ in range(12):
        run.select()
    results = [result for step in range(12) if step != 5 for result in run.results(step)]
    for position in np.random.default_rng(0).permutation(len(results)):
        run.scheduler.observe([results[position]])
    naive.observe(results)
    predicted = run.scheduler.strategy.predict(12)["variance"]
    assert predicted == pytest.approx(naive.variance(12), abs=1e-7)
