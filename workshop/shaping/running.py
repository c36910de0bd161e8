"""The job: find a shaping function, train the best, and compare it with the baselines."""

import msgspec

from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from workshop import loop
from workshop.models import Round, Run
from workshop.shaping import baselines, measurements
from workshop.shaping.bench import Bench
from workshop.shaping.briefs import Final, Search
from workshop.shaping.measurements import FINAL
from workshop.shaping.shapes import CannotProbe


def run(lease: Lease) -> None:
    bench = Bench(lease, Run.objects.get(job=lease.job))
    if bench.run.model:
        loop.require_isolation()
    try:
        best = _choose(bench, _search(bench))
        if not bench.plan.probe_only:
            _train_final(bench, best)
        for comparison in baselines.compare(bench):
            _note(bench, comparison=comparison)
    except CannotProbe as reason:
        raise JobFailed(f"{bench.release} cannot be probed. {reason}") from None


def _search(bench: Bench) -> list[Round]:
    plan = bench.plan
    bench.lease.begin("Reading the environment", 0)
    _note(bench, has_success=bench.description.has_success)
    brief = Search(bench, plan.own_method, plan.probe_seed())
    if plan.reward is not None:
        return [loop.measure_given(bench.lease, bench.run, brief, plan.reward)]
    budget = loop.Budget(plan.rounds, max_tokens=plan.max_tokens)
    return loop.revise(bench.lease, bench.run, brief, budget)


def _choose(bench: Bench, rounds: list[Round]) -> Round:
    if best := measurements.best(rounds):
        _note(bench, best=best.number)
        return best
    last = rounds[-1]
    if bench.plan.reward is not None:
        raise JobFailed(f"The function could not be probed. {last.problem}")
    reason = last.problem or f"Its dry run found {last.measured['label']}."
    raise JobFailed(f"No round gave a function that was fit to train on. In the last: {reason}")


def _train_final(bench: Bench, best: Round) -> None:
    brief = Final(bench, bench.plan.final_seeds()[0], bench.plan.final_episodes)
    final = loop.measure_given(bench.lease, bench.run, brief, best.code, FINAL)
    if final.problem:
        raise JobFailed(f"The function of {best} stopped the final run. {final.problem}")


def _note(bench: Bench, **outcome: object) -> None:
    bench.run.outcome |= msgspec.to_builtins(outcome)
    with loop.holding(bench.lease):
        bench.run.save(update_fields=["outcome"])
