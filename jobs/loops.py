"""An event loop for a job's asynchronous work."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

from django.db import connections

from jobs.leases import Lease
from nodes.connections import DatabaseThreads

Result = TypeVar("Result")

WATCH_SECONDS = 0.5


def run(work: Coroutine[Any, Any, Result]) -> Result:
    """Its queries share one thread, so that there is one connection, and it can be closed."""

    async def with_one_connection() -> Result:
        asyncio.get_running_loop().set_default_executor(DatabaseThreads(1))
        try:
            return await work
        finally:
            await asyncio.to_thread(connections.close_all)

    return asyncio.run(with_one_connection())


async def while_held(lease: Lease, work: Awaitable[Result]) -> Result:
    """Cancel the work, and raise `LeaseLost`, once the job is no longer this worker's."""
    task = asyncio.ensure_future(work)
    try:
        while not task.done():
            await asyncio.wait([task], timeout=WATCH_SECONDS)
            await asyncio.to_thread(lease.check)
        return task.result()
    finally:
        task.cancel()
