from celery import shared_task
from django.conf import settings

from training.curriculum import deleting, playing
from training.curriculum.identifiers import queue


@shared_task
def sweep() -> None:
    playing.sweep()
    queue.sweep()
    deleting.sweep(settings.SWEEP_SECONDS / 5)
