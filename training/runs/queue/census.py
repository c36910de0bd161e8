"""The queue and the devices at one moment, for the API and the metrics alike."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from uuid import UUID

from django.utils import timezone

from jobs.models import Job
from nodes.equipment import Kind
from nodes.models import Node
from training.runs.models import Hold, Run
from training.runs.queue import workers

DeviceState = Literal["free", "busy", "unavailable"]


class Sighting(NamedTuple):
    node: str
    kind: Kind
    number: str
    name: str
    memory_mb: int | None
    state: DeviceState
    run: UUID | None


def depths() -> dict[str, int]:
    queued = Run.objects.filter(job__status=Job.Status.QUEUED, job__placed_on="")
    due = queued.exclude(start_at__gt=timezone.now())
    return {"gpu": due.exclude(gpus=0).count(), "cpu": due.filter(gpus=0).count()}


def devices() -> Iterator[Sighting]:
    holders = dict(Hold.objects.values_list("device", "placement__run"))
    available = workers.available()
    offered = {kind: workers.offering(kind, available) for kind in workers.KINDS}
    for node, equipment in workers.of(Node.objects.all()).items():
        for each in equipment.devices:
            state: DeviceState = "free" if node in offered[each.kind] else "unavailable"
            if each.key in holders:
                state = "busy"
            facts = each.kind, each.number, each.name, each.memory_mb
            yield Sighting(node, *facts, state, holders.get(each.key))
