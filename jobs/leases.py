"""A worker's hold on a job, and its voice while it has it."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Self
from uuid import UUID

from django.conf import settings
from django.db import Error, connection
from django.db.models import F
from django.utils import timezone

from jobs import outages
from jobs.logs import Log
from jobs.models import LONGEST_STAGE, Job, JobQuerySet, storable
from nodes import connections, logs

logger = logging.getLogger(__name__)

TERM = timedelta(seconds=30)
RENEW_SECONDS = 1.0
FLUSH_SECONDS = 0.2


class LeaseLost(Exception):
    """The job was cancelled, or given to another worker."""


class Lease:
    """While entered, a thread renews the lease and stores the log."""

    def __init__(self, job: Job) -> None:
        self.job = job
        # Takes secrets out of the log, and out of the job's error.
        self.mask: Callable[[str], str] = str
        # By time.monotonic(). From then on the job may be another worker's.
        self.expires_at = time.monotonic() + TERM.total_seconds()
        self._log = Log(job)
        self._lost = False
        self._done = threading.Event()
        self._heart = threading.Thread(target=self._beat, name=f"heartbeat {job}", daemon=True)

    @classmethod
    def claim(cls, job_id: UUID) -> Self | None:
        for_here = Job.objects.claimable().filter(placed_on__in=["", settings.NODE_NAME])
        claimed = for_here.filter(id=job_id).update(
            placed_on="",
            status=Job.Status.RUNNING,
            node=settings.NODE_NAME,
            attempt=F("attempt") + 1,
            leased_until=timezone.now() + TERM,
        )
        return cls(Job.objects.get(id=job_id)) if claimed else None

    @property
    def held(self) -> JobQuerySet:
        """The job's row, for as long as it is this worker's."""
        job = self.job
        return Job.objects.filter(id=job.id, attempt=job.attempt, status=Job.Status.RUNNING)

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._done.set()
        self._heart.join()
        outages.outlast(self._log.store)

    def check(self) -> None:
        connections.give_back()  # One that is kept through long work may not outlive it.
        if self._lost:
            raise LeaseLost

    def begin(self, stage: str, progress: float) -> None:
        stage = storable(stage)[:LONGEST_STAGE]
        if not outages.outlast(lambda: self.held.update(stage=stage, progress=progress)):
            raise LeaseLost
        connections.give_back()
        self.log(f"==> {stage}")

    def log(self, line: str) -> None:
        self._log.write(self.mask(line) + "\n")

    def forgive(self) -> None:
        """This attempt has got so far that the interruptions before it no longer count."""
        self.held.update(pauses=self.job.attempt - 1)

    def _renew(self) -> None:
        expires_at = time.monotonic() + TERM.total_seconds()
        self._lost = not self.held.update(leased_until=timezone.now() + TERM)
        if not self._lost:
            self.expires_at = expires_at

    def _beat(self) -> None:
        logs.job.set(self.job.id)
        renewed = time.monotonic()
        while not self._done.wait(FLUSH_SECONDS):
            try:
                self._log.store()
                if time.monotonic() - renewed >= RENEW_SECONDS:
                    self._renew()
                    renewed = time.monotonic()
            except Error as error:
                logger.warning("The heartbeat of %s failed: %s", self.job, error)
                connection.close()
            connections.give_back()
        connection.close()
