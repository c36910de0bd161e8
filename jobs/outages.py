"""Let a worker sit out a restart of the database."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import connection

from nodes import connections

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

ERRORS = connections.ERRORS
# Beyond this the lease has lapsed, and a sweep will queue the job again.
PATIENCE_SECONDS = 30
REST_SECONDS = 0.5


def outlast(work: Callable[[], Result]) -> Result:
    """The work may have been committed when it is tried again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return work()
        except ERRORS as error:
            connection.close()
            if time.monotonic() > deadline:
                raise
            logger.warning("Waiting for the database: %s", error)
        time.sleep(REST_SECONDS)
