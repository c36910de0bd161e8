from celery import shared_task
from django.conf import settings

from training.curriculum import deleting, playing


@shared_task
def sweep() -> None:
    playing.sweep()
    deleting.sweep(settings.SWEEP_SECONDS / 5)
