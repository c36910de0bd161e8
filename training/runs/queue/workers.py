"""The devices that the hub's workers have declared."""

from collections.abc import Mapping

import msgspec

from nodes.equipment import Equipment, Kind
from nodes.models import Node, NodeQuerySet
from training.runs.models import Run
from training.runs.queue.fairness import Workers

KINDS: tuple[Kind, ...] = ("gpu", "cpu")


def of(nodes: NodeQuerySet) -> dict[str, Equipment]:
    declared = nodes.filter(equipment__isnull=False).values_list("name", "equipment")
    return {name: msgspec.convert(equipment, Equipment) for name, equipment in declared}


def available() -> dict[str, Equipment]:
    return of(Node.objects.present().filter(draining=False))


def offering(kind: Kind, workers: Mapping[str, Equipment]) -> Workers:
    return {
        name: [device.key for device in each.devices if device.kind == kind]
        for name, each in workers.items()
        if each.has_trainer and (each.has_vllm or kind == "cpu")
    }


def needs(run: Run) -> tuple[Kind, int]:
    """What the run takes on each of its nodes."""
    return ("gpu", run.gpus) if run.gpus else ("cpu", run.processes)


def in_words(kind: Kind, each: int, nodes: int = 1) -> str:
    devices = f"{each} {'GPU' if kind == 'gpu' else 'CPU slot'}{'s' * (each != 1)}"
    return devices if nodes == 1 else f"{devices} on each of {nodes} workers"
