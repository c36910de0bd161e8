from celery import shared_task

from workshop import candidates


@shared_task
def sweep() -> None:
    candidates.sweep()
