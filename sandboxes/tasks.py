from celery import shared_task

from sandboxes import warming


@shared_task
def start_template(key: str) -> None:
    warming.start(key)


@shared_task
def sweep() -> None:
    warming.sweep()
