import contextlib
import threading
from typing import Any
from uuid import UUID

from celery import shared_task, signals
from django.conf import settings
from django.db import connection

from jobs import lifecycle, outages
from nodes import logs, queues


@shared_task
def run(job_id: str) -> None:
    with logs.about(logs.job, UUID(job_id)):
        lifecycle.run(UUID(job_id))


@signals.task_received.connect
def run_if_placed(request: Any, **signal: object) -> None:
    """Its devices would be idle while it waited for a thread. Then Celery's turn finds it taken."""
    if request.delivery_info.get("routing_key") == queues.placed_on(settings.NODE_NAME):
        threading.Thread(target=_run_now, args=request.args, daemon=True).start()


def _run_now(job_id: str) -> None:
    with contextlib.closing(connection), contextlib.suppress(*outages.ERRORS):
        run(job_id)


@shared_task
def sweep() -> None:
    lifecycle.sweep()
