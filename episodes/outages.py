"""Going on when the database, or the room for it, has been away."""

import asyncio
import logging
import shutil
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from django.conf import settings

from nodes import connections
from rollyard import HubError

logger = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

ERRORS = connections.ERRORS
REST_SECONDS = 2
DISK_FULL = "Its disk is full."


async def outlast(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """For work that nobody else will ask for again."""
    while True:
        try:
            return await asyncio.to_thread(work, *args, **kwargs)
        except ERRORS as error:
            logger.warning("Waiting for the database: %s", error)
            await asyncio.sleep(REST_SECONDS)


def is_short_of_disk() -> bool:
    """Steps stop before the last bytes go, which leaves room for logins and for clearing up."""
    if settings.SHARED_DATABASE:
        return False
    return bool(shutil.disk_usage(settings.DATA_DIR).free < settings.DISK_RESERVE_BYTES)


def cannot_store(cause: str) -> HubError:
    hint = "The episode is kept. Send the same request again."
    return HubError(503, "cannot_store", f"The hub cannot store anything just now. {cause}", hint)


def database_away() -> HubError:
    detail = "The hub's database is out of reach."
    return HubError(503, "database_unavailable", detail, "Send the same request again.")
