"""How a new run joins the queue."""

from accounts import quotas
from jobs import lifecycle
from nodes.equipment import Kind
from nodes.models import Node
from rollyard import HubError
from training.runs.models import Run
from training.runs.queue import fairness, workers

INSTALL = (
    "On a worker, in Rollyard's folder, run `.venv/bin/pip install --editable '.[train]'`, "
    "and restart it."
)
_REMEDIES = {
    "gpu": "Ask for fewer, or add a worker that has them. `rollyard doctor` lists a worker's GPUs.",
    "cpu": "Ask for fewer processes or nodes, or raise ROLLYARD_CPU_SLOTS on the workers.",
}


def default_gpus() -> int:
    """For a request that does not say."""
    return int(any(workers.offering("gpu", workers.of(Node.objects.all())).values()))


def require_room(run: Run) -> None:
    """Refuse a run that could never start. A worker that is only away or draining still counts."""
    known = workers.of(Node.objects.all())
    if not any(each.has_trainer for each in known.values()):
        raise HubError(409, "no_trainer", "No worker has the `train` extra.", INSTALL)
    kind, each = workers.needs(run)
    offered = workers.offering(kind, known)
    has_gpus = any(device.kind == "gpu" for one in known.values() for device in one.devices)
    if kind == "gpu" and has_gpus and not any(offered.values()):
        detail = "A run on GPUs needs vLLM and the `train` extra, and no worker with GPUs has both."
        raise HubError(409, "no_trainer", detail, "`rollyard doctor` on one says what it lacks.")
    if not fairness.could_fit(each, run.nodes, offered):
        detail = f"This needs {workers.in_words(kind, each, run.nodes)}, and {_had(kind, offered)}."
        raise HubError(422, "too_many_devices", detail, _REMEDIES[kind])
    if (quota := quotas.devices(run.owner)) is not None and each * run.nodes > quota:
        needed = workers.in_words(kind, each * run.nodes)
        detail = f"This needs {needed}, and the device quota of {run.owner} is {quota}."
        raise HubError(403, "forbidden", detail, "Ask the hub's operator for more.")


def submit(run: Run) -> None:
    """Give an unsaved run its job, and save it. Call inside a transaction."""
    run.job = lifecycle.submit(Run.JOB_KIND, run.created_by, run.owner, run.id, needs_place=True)
    run.save(force_insert=True)


def _had(kind: Kind, offered: fairness.Workers) -> str:
    counts = sorted(filter(None, map(len, offered.values())), reverse=True)
    if not counts:
        return "no worker that can train has any"
    if len(counts) == 1:
        return f"the only worker that has any has {workers.in_words(kind, counts[0])}"
    had = f"the largest workers have {', '.join(map(str, counts[:8]))}"
    distinct = len(set().union(*offered.values()))
    return had if distinct == sum(counts) else f"{had}, but share some, so {distinct} in all"
