from uuid import UUID

from celery import shared_task

from jobs import lifecycle


@shared_task
def run(job_id: str) -> None:
    lifecycle.run(UUID(job_id))


@shared_task
def sweep() -> None:
    lifecycle.sweep()
