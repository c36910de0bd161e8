"""The whole hub at one moment, for the page, the API and the metrics alike."""

from typing import NamedTuple

from django.db.models import Count, Min, Q
from django.utils import timezone

from hub import fleet
from hub.fleet import Standing
from hub.monitoring import demand, probes
from hub.monitoring.probes import Answer
from hub.monitoring.scaling import Advice
from jobs.models import Job
from nodes.models import Role


class Backlog(NamedTuple):
    queued: int
    running: int
    # Since the oldest of the queued was made.
    oldest_seconds: float


class Overview(NamedTuple):
    nodes: list[Standing]
    advice: Advice
    jobs: Backlog
    services: list[Answer]
    queues: dict[str, int | None]


def take() -> Overview:
    nodes = fleet.standings()
    findings = probes.ask_all(node.name for node in nodes if node.roles != [Role.SCHEDULER])
    return Overview(nodes, demand.advice(nodes), _backlog(), *findings)


def _backlog() -> Backlog:
    # A training run may rightly wait for days, and more workers of just any kind would not help.
    queued = Q(status=Job.Status.QUEUED, needs_place=False)
    found = Job.objects.filter(status__in=Job.OPEN).aggregate(
        queued=Count("pk", filter=queued),
        running=Count("pk", filter=Q(status=Job.Status.RUNNING)),
        oldest=Min("created_at", filter=queued),
    )
    waited = (timezone.now() - found["oldest"]).total_seconds() if found["oldest"] else 0
    return Backlog(found["queued"], found["running"], max(0, waited))
