"""Episodes that a killed trainer was playing. They would hold their seats until they went idle."""

import asyncio
import contextlib
from collections.abc import Iterator
from uuid import UUID

from episodes.models import Episode, Status
from jobs import outages
from jobs.clients import JobClient
from jobs.models import Job
from rollyard import HubError
from rollyard._client import background
from training.runs.queue.attempts import Attempt

SECONDS = 10
REASON = "Its training run was interrupted."


@contextlib.contextmanager
def failed_around(attempt: Attempt, token: str) -> Iterator[None]:
    """Before too, since the last attempt's worker may have died with its trainer."""
    _fail(attempt, token)
    try:
        yield
    finally:
        _fail(attempt, token)


def _fail(attempt: Attempt, token: str) -> None:
    """One that this misses fails at its idle time-out."""
    with contextlib.suppress(HubError, TimeoutError, *outages.ERRORS):
        if attempt.rank == 0 and (ids := _running(attempt)):
            background.wait(_fail_all(JobClient(token), ids))


def _running(attempt: Attempt) -> list[UUID]:
    run, job = attempt.run, attempt.lease.job
    own = Episode.objects.filter(status=Status.RUNNING, model=str(run.model))
    ids = [id for id, config in own.values_list("id", "config") if config.get("job") == str(job.id)]
    # Or they are a later attempt's.
    return ids if Job.objects.filter(id=job.id, attempt=job.attempt).exists() else []


async def _fail_all(client: JobClient, ids: list[UUID]) -> None:
    await asyncio.wait_for(asyncio.gather(*(client.fail(id, REASON) for id in ids)), SECONDS)
