"""Workers and runs as rows, with the real scheduler and life cycle, and no trainer."""

import uuid
from datetime import timedelta
from unittest import mock

import msgspec
from django.db.models.functions import Now
from django.test import override_settings
from django.utils import timezone

from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from nodes.equipment import Device, Equipment
from nodes.models import Node
from training.curriculum.models import Curriculum
from training.runs.models import Hold, Run
from training.runs.queue import attempts, joining, scheduler, states


def worker(name="one", gpus=0, slots=1, *, has_trainer=True, has_vllm=True, machine=None):
    devices = [Device(f"GPU-{machine or name}-{n}", "gpu", str(n)) for n in range(gpus)]
    devices += [Device(f"{name}/cpu/{n}", "cpu", str(n)) for n in range(slots)]
    equipment = msgspec.to_builtins(Equipment(devices, has_trainer, has_vllm, "127.0.0.1"))
    times = {"started_at": Now(), "seen_at": Now() + timedelta(hours=1)}
    return Node.objects.create(name=name, roles=["worker"], equipment=equipment, **times)


def run(user, owner=None, *, is_prepared=True, **fields):
    who = {"owner": owner or user.owner, "created_by": user}
    job = Job.objects.create(
        kind="curriculum", status="succeeded" if is_prepared else "queued", **who
    )
    sizes = dict.fromkeys(["batch_size", "task_count", "source_count", "size", "seed"], 1)
    curriculum = Curriculum.objects.create(
        id=uuid.uuid4(),
        scopes=[],
        is_hosted=True,
        job=job,
        pool="pool" * is_prepared,
        **sizes,
        **who,
    )
    made = Run(name="sums", base="tiny", settings={}, curriculum=curriculum, **who, **fields)
    joining.submit(made)
    return made


def standing(*runs):
    """After a pass of the scheduler: each run's nodes, or else what it waits for."""
    scheduler.schedule()
    found = [nodes(run) or states.waiting(Run.objects.get(id=run.id)) for run in runs]
    return found[0] if len(runs) == 1 else found


def nodes(run):
    return list(run.placements.live().values_list("node", flat=True))


def status(run):
    return states.status(Run.objects.get(id=run.id))


def held():
    return sorted(Hold.objects.values_list("device", flat=True))


def claim(run, rank=0):
    """As its node would. With no heartbeat, that worker is as good as dead."""
    return claim_placed(run.placements.live().get(rank=rank))


def claim_placed(placement):
    with override_settings(NODE_NAME=placement.node):
        return Lease.claim(placement.job_id)


def work(run, function=lambda attempt: None, rank=0):
    """One whole attempt, in this thread, with the function in the trainer's place.

    It has no heartbeat, whose own connection would wait for the test's transaction.
    """
    placement = run.placements.live().get(rank=rank)
    kinds = {"training": f"{__name__}._train"}
    _functions[placement.job_id] = function
    heartless = mock.patch.object(Lease, "_beat", lambda lease: None)
    with override_settings(NODE_NAME=placement.node, JOB_KINDS=kinds), heartless:
        lifecycle._run(placement.job_id)
    return Job.objects.get(id=placement.job_id)


def pause_when_due(attempt):
    attempt.check()
    assert attempt.pause
    raise attempt.pause


def lapse(lease, ago=timedelta(minutes=1)):
    Job.objects.filter(id=lease.job.id).update(leased_until=timezone.now() - ago)
    lifecycle.sweep()


_functions = {}


def _train(lease):
    with attempts.holding(lease) as attempt:
        _functions.pop(lease.job.id)(attempt)
