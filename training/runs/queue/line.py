"""The queue as it stands: who may start now, and why each of the others waits."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.utils import timezone

from accounts import quotas
from jobs.models import Job
from nodes.equipment import Equipment, Kind
from training.runs.models import Hold, Placement, Run
from training.runs.queue import fairness, usage, workers
from training.runs.queue.fairness import Request, Wait, Workers


class Turn(NamedTuple):
    run: Run
    # The devices that it may have now, or else why it has none.
    found: Workers | None
    reason: str = ""
    # From 1, among those that wait for the same kind of device, and for nothing else.
    position: int | None = None


def turns(kind: Kind, available: Mapping[str, Equipment]) -> Iterator[Turn]:
    queued = Run.objects.filter(job__status=Job.Status.QUEUED, job__placed_on="")
    of_kind = queued.exclude(gpus=0) if kind == "gpu" else queued.filter(gpus=0)
    runs = list(of_kind.select_related("job", "owner", "curriculum").order_by("created_at"))
    if not runs:
        return
    stopping = set(Placement.objects.live().values_list("run", flat=True))
    obstacles = {run: _obstacle(run, run.id in stopping) for run in runs}
    yield from _in_line([run for run in runs if not obstacles[run]], kind, available)
    yield from (Turn(run, None, obstacle) for run, obstacle in obstacles.items() if obstacle)


def _obstacle(run: Run, is_stopping: bool) -> str:
    if run.start_at and run.start_at > timezone.now():
        return f"It starts at {run.start_at:%Y-%m-%d %H:%M:%S %Z}."
    if not run.curriculum.pool:
        return "Its curriculum is being prepared."
    if is_stopping:
        return "The processes of its last attempt have to end first."
    return ""


def _in_line(runs: list[Run], kind: Kind, available: Mapping[str, Equipment]) -> Iterator[Turn]:
    by_request = {_request(run): run for run in runs}
    taken = set(Hold.objects.values_list("device", flat=True))
    shares = usage.shares(kind, (run.owner for run in runs))
    decisions = fairness.decide(by_request, workers.offering(kind, available), taken, shares)
    ahead = 0
    for request, decision in decisions.items():
        run = by_request[request]
        if not isinstance(decision, Wait):
            yield Turn(run, decision)
        elif decision is Wait.DEVICES:
            yield Turn(run, None, _reason(run, decision, ahead), ahead + 1)
            ahead += 1
        else:
            yield Turn(run, None, _reason(run, decision, ahead))


def _request(run: Run) -> Request:
    since = max(run.start_at or run.created_at, run.created_at).timestamp()
    each = workers.needs(run)[1]
    return Request(run.id, run.owner_id, each, run.nodes, run.priority, run.urgent, since)


def _reason(run: Run, wait: Wait, ahead: int) -> str:
    needed = workers.in_words(*workers.needs(run), run.nodes)
    if wait is Wait.NO_WORKER:
        return f"It needs {needed}, which is more than the workers that take work now have."
    if wait is Wait.QUOTA:
        quota = quotas.devices(run.owner)
        return f"It needs {needed}, for which {run.owner}'s quota of {quota} has no room."
    if ahead:
        return f"It waits for {needed}, behind {ahead} other run{'s' * (ahead > 1)}."
    return f"It waits for {needed}, and is next."
