from __future__ import annotations

import uuid

from django.db import models, transaction

from accounts import access
from accounts.models import Actor, Owner, Role, User

LONGEST_STAGE = 100
SHOWN_CHUNKS = 300
SHOWN_CHARACTERS = 50_000


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which a program's output and a file's name can have."""
    return text.replace("\0", "").encode(errors="replace").decode()


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, actor: Actor) -> JobQuerySet:
        """Its owner's writers, since a log may quote source code and answers."""
        return self.filter(owner__in=access.owners(actor, Role.WRITER))

    def claimable(self) -> JobQuerySet:
        """By some node."""
        return self.filter(status=Job.Status.QUEUED).exclude(needs_place=True, placed_on="")


class Job(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PAUSED = "paused"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.QUEUED, Status.RUNNING, Status.PAUSED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=32)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="jobs")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="jobs")
    # What it is a share of, if anything. Each worker takes one share of a whole at a time.
    whole = models.UUIDField(null=True)
    # Such a job waits until it is placed on a node, which may then claim it, once.
    needs_place = models.BooleanField(default=False, db_default=False)
    placed_on = models.CharField(max_length=63, blank=True, db_default="")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    # Each claim raises it, so a worker that lost its lease can no longer write.
    attempt = models.PositiveIntegerField(default=0)
    node = models.CharField(max_length=63, blank=True)
    leased_until = models.DateTimeField(null=True)
    stage = models.CharField(max_length=LONGEST_STAGE, blank=True)
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)
    # While it is paused: why, and the name of what it waits for.
    pause_reason = models.TextField(blank=True, db_default="")
    awaits = models.CharField(max_length=100, blank=True, db_default="")
    # The attempts that are not held against it, such as those that ended in a pause.
    pauses = models.PositiveIntegerField(default=0, db_default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def interruptions(self) -> int:
        """How many of its attempts so far broke off."""
        return max(0, self.attempt - self.pauses - 1)

    @transaction.atomic
    def append_log(self, text: str) -> LogChunk:
        # In turn, so that chunks commit in the order of their ids, and a cursor passes over none.
        Job.objects.select_for_update(no_key=True).only("id").get(id=self.id)
        return self.chunks.create(text=storable(text))

    def log_after(self, cursor: int = 0) -> tuple[str, int]:
        """What the job has logged since a cursor, and the cursor to ask with next."""
        chunks = list(self.chunks.filter(id__gt=cursor).order_by("id"))
        return "".join(chunk.text for chunk in chunks), chunks[-1].id if chunks else cursor

    def log_end(self) -> str:
        """As much as a page shows."""
        latest = self.chunks.order_by("-id").values_list("text", flat=True)[:SHOWN_CHUNKS]
        return "".join(reversed(latest))[-SHOWN_CHARACTERS:]


class LogChunk(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text
