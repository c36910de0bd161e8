"""What a run's job has from the queue while it works.

    with attempts.holding(lease) as attempt:
        ...  # Start the processes. Often call `attempt.check()`, and then look at `attempt.pause`.

The devices are given back as the block is left, so by then no process may be left.
"""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from functools import partial

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from episodes.health import pausing
from jobs import leases, outages
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed, JobInterrupted, JobPaused
from jobs.models import Job
from nodes import addresses, connections
from nodes.models import Node
from training.runs.models import Placement
from training.runs.queue import placing, steering, workers

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.5
# An attempt that lasts this long, or stores a checkpoint, wipes out earlier interruptions.
STEADY_SECONDS = 3600
# How long the other ranks get to show that they are alive, before a failure is put down to them.
INQUEST_SECONDS = 10
REST_SECONDS = 0.1


@contextlib.contextmanager
def holding(lease: Lease) -> Iterator["Attempt"]:
    own = Placement.objects.live().filter(job=lease.job, attempt=lease.job.attempt)
    if (placement := own.select_related("run").first()) is None:
        raise LeaseLost
    try:
        attempt = Attempt(lease, placement)
        try:
            yield attempt
        except JobFailed as failure:
            raise JobFailed("\n".join([str(failure), *attempt.hold_inquest()])) from None
    finally:
        outages.outlast(partial(placing.free, placement))


class Attempt:
    def __init__(self, lease: Lease, placement: Placement) -> None:
        if placement.run is None:
            raise LeaseLost
        self.lease, self.run, self.rank = lease, placement.run, placement.rank
        self._placement = placement
        numbers = placement.holds.values_list("number", flat=True)
        # Of its GPUs, or else of its CPU slots.
        self.numbers = sorted(numbers, key=lambda each: each.zfill(4))
        self.gpus = self.numbers if self.run.gpus else []
        self._first = self.run.placements.filter(rank=0, id__lte=placement.id).latest("id")
        # Where torchrun's ranks meet. The port is None for a run on one node.
        self.address = self._first.address
        self.port = self._meet() if self.run.nodes > 1 else None
        # Once it is set, rank 0 should store a checkpoint, end its processes and raise it.
        self.pause: JobPaused | None = None
        self._began, self._looked = time.monotonic(), -math.inf
        self._is_forgiven = not lease.job.interruptions
        lease.log(f"It has {workers.in_words(*workers.needs(self.run))} on {placement.node}.")

    def check(self) -> None:
        """Raises if the processes have to end now. It may wait for the database."""
        if self.rank == 0 and time.monotonic() > self._looked + LOOK_SECONDS:
            try:
                self._look()
            except outages.ERRORS as error:
                logger.warning("%s cannot look at its run: %s", self.lease.job, error)
                connection.close()
            self._looked = time.monotonic()
        self.lease.check()
        if time.monotonic() > self.lease.expires_at:
            raise JobInterrupted("Its worker could not renew its lease.")

    def hold_inquest(self) -> list[str]:
        """The other ranks' errors. Raises if one of their nodes has died.

        A trainer fails as soon as that happens, which is long before that node's lease lapses.
        """
        if self.rank or self.run.nodes == 1:
            return []
        renewed_since = timezone.now() + leases.TERM
        running = self._others().filter(job__status=Job.Status.RUNNING)
        deadline = time.monotonic() + INQUEST_SECONDS
        while silent := running.filter(job__leased_until__lt=renewed_since).first():
            if time.monotonic() > deadline:
                raise JobInterrupted(f"The node {silent.node} stopped answering.")
            time.sleep(REST_SECONDS)
        self._require_others()
        failed = self._others().filter(job__status=Job.Status.FAILED).order_by("job__ended_at")
        return [f"On {other.node}: {other.job.error}" for other in failed[:1]]

    def _look(self) -> None:
        if self.run.nodes > 1:
            self._require_others()
            if self._others().filter(job__status=Job.Status.FAILED).exists():
                raise JobFailed("It failed on another of its nodes.")
        if not self._is_forgiven and self._is_steady():
            self.lease.forgive()
            self._is_forgiven = True
        self.pause = self.pause or steering.asked_pause(self.run) or self._other_pause()

    def _other_pause(self) -> JobPaused | None:
        nodes = self.run.placements.live().values("node")
        if node := Node.objects.filter(name__in=nodes, draining=True).first():
            return JobPaused(f"The node {node} is draining, so the run is queued again.")
        return pausing.due(*self.run.releases.values_list("id", flat=True))

    def _is_steady(self) -> bool:
        stored = self.run.checkpoints.filter(created_at__gt=self._placement.created_at)
        return time.monotonic() > self._began + STEADY_SECONDS or stored.exists()

    def _others(self) -> QuerySet[Placement]:
        return self.run.placements.filter(id__gt=self._first.id).select_related("job")

    def _require_others(self) -> None:
        for other in self._others():
            job = other.job
            is_unplaced = job.status == Job.Status.QUEUED and not job.placed_on
            if is_unplaced and job.attempt == job.pauses:  # It stopped in order, or never began.
                raise JobPaused(f"The node {other.node} has left, so the run is queued again.")
            if is_unplaced or job.status == Job.Status.CANCELLED:
                raise JobInterrupted(f"Its job on the node {other.node} has stopped.")

    def _meet(self) -> int:
        first = Placement.objects.filter(id=self._first.id)
        if self.rank == 0:
            first.update(port=addresses.free_port(self.address))
        while (port := first.values_list("port", flat=True).get()) is None:
            connections.give_back()
            self.lease.check()
            time.sleep(REST_SECONDS)
        return port
