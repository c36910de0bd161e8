"""Celery's queues. Work on a node's own sandboxes and files must reach that very node."""

import logging

from celery import current_app
from django.conf import settings
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

JOBS = "jobs"
# Short work has queues of its own, so that jobs waiting for a sandbox cannot starve it.
SWEEPS = "sweeps"


def of_node(name: str) -> str:
    return f"node.{name}"


def placed_on(name: str) -> str:
    """For jobs that only this node may claim."""
    return f"placed.{name}"


def wake(queue: str, task: str, *arguments: object) -> bool:
    """Whether the broker took it. What waits is in the database, so a sweep will try again."""
    try:
        current_app.send_task(task, arguments, queue=queue)
    except (OperationalError, OSError) as error:
        logger.warning("The broker did not take %s: %s", task, error)
        return False
    return True


def wake_here(task: str, *arguments: object) -> bool:
    return wake(of_node(settings.NODE_NAME), task, *arguments)
