from celery import shared_task
from django.conf import settings

from recordings import retention


@shared_task
def sweep() -> None:
    retention.sweep(settings.SWEEP_SECONDS / 5)
