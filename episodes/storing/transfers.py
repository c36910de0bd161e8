"""Wait for storage in threads of its own, so that one that hangs takes none of the database's."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from django.conf import settings

from environments.outages import REST_SECONDS
from episodes import outages
from rollyard import HubError

logger = logging.getLogger(__name__)

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_threads = ThreadPoolExecutor(16, "storage")


async def run(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


async def outlast(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try again through an outage, for an episode that would otherwise fail."""
    deadline = time.monotonic() + settings.LOAD_SECONDS
    while True:
        try:
            return await attempt()
        except (HubError, *outages.ERRORS) as error:
            if getattr(error, "status", 503) != 503 or time.monotonic() > deadline:
                raise
            logger.warning("An episode is waiting: %s", error)
        await asyncio.sleep(REST_SECONDS)
