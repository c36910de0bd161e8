from celery import shared_task
from django.conf import settings

from episodes.finding import index
from episodes.health import marking
from episodes.peers import claims
from episodes.retention import removing
from episodes.starting import served
from episodes.worlds import pruning


@shared_task
def sweep() -> None:
    """Index what has ended. A backlog gets half of one core, and live episodes the rest."""
    index.catch_up(settings.SWEEP_SECONDS / 2)


@shared_task(name="episodes.health.sweep")
def sweep_health() -> None:
    marking.sweep(settings.SWEEP_SECONDS / 5)


@shared_task(name="episodes.peers.sweep")
def sweep_shared() -> None:
    claims.sweep()
    served.sweep()


@shared_task(name="episodes.retention.sweep")
def sweep_trajectories() -> None:
    removing.sweep(settings.SWEEP_SECONDS / 2)


@shared_task(name="episodes.worlds.sweep")
def sweep_worlds() -> None:
    pruning.sweep()
