"""Try each method on the same seeds, and at the same budget."""

from collections.abc import Iterator

from workshop import loop
from workshop.models import Round
from workshop.shaping import comparisons, measurements
from workshop.shaping.bench import Bench
from workshop.shaping.briefs import Final, Search
from workshop.shaping.comparisons import Comparison, Trial
from workshop.shaping.measurements import Measurement
from workshop.shaping.plans import GIVEN, UNSHAPED, Method


def compare(bench: Bench) -> Iterator[Comparison]:
    """One after each trial of all the methods, so that a run that ends early still has one."""
    plan = bench.plan
    trials: dict[str, list[Trial]] = {method.name: [] for method in plan.compared}
    for number in range(plan.seeds if trials else 0):
        for method in plan.compared:
            trials[method.name].append(_try(bench, method, number))
        yield comparisons.compare(trials, bench.description.has_success, plan.budget)


def _try(bench: Bench, method: Method, number: int) -> Trial:
    plan, arm = bench.plan, f"{method.name} trial {number + 1}"
    rounds = _search(bench, method, number, arm)
    code, length = _chosen(bench, method, rounds), plan.final_length(method)
    finals = [
        _train(bench, code, seed, length, f"{arm} seed {seed}") for seed in plan.final_seeds(number)
    ]
    return Trial(
        scores=[Measurement.stored_in(final).score for final in finals],
        fell_back=method is not UNSHAPED and not all(final.code for final in finals),
        calls=len(rounds),
        tokens=sum(round.tokens for round in rounds),
        episodes=length + sum(round.measured.get("episodes", 0) for round in rounds),
    )


def _search(bench: Bench, method: Method, number: int, arm: str) -> list[Round]:
    plan = bench.plan
    if method in (GIVEN, UNSHAPED):
        return []
    if method is plan.own_method and not number:
        return list(bench.run.rounds.filter(arm=""))
    brief = Search(bench, method, plan.probe_seed(number), probes=method.searches)
    budget = loop.Budget(plan.rounds if method.searches else 1, max_tokens=plan.max_tokens)
    return loop.revise(bench.lease, bench.run, brief, budget, arm)


def _chosen(bench: Bench, method: Method, rounds: list[Round]) -> str:
    """Empty for the unshaped reward."""
    if method is GIVEN:
        return bench.plan.reward or ""
    if method.searches:
        return best.code if (best := measurements.best(rounds)) else ""
    return next((round.code for round in rounds if not round.problem), "")


def _train(bench: Bench, code: str, seed: int, episodes: int, arm: str) -> Round:
    """To drop a trial whose function broke would flatter its method."""
    brief = Final(bench, seed, episodes)
    final = loop.measure_given(bench.lease, bench.run, brief, code, arm)
    return _train(bench, "", seed, episodes, f"{arm} unshaped") if final.problem and code else final
