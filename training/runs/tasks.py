from celery import shared_task

from training.runs.queue import scheduler


@shared_task
def schedule() -> None:
    scheduler.schedule()
