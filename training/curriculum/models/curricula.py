from __future__ import annotations

from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from accounts import access
from accounts.models import Actor, Owner, User
from environments.fields import JSONTextField
from environments.models import Release
from inference.models import Model
from jobs.models import Job
from training.curriculum.models.tallies import Tally
from training.curriculum.requests import NewPhase


class CurriculumQuerySet(models.QuerySet["Curriculum"]):
    def visible_to(self, actor: Actor) -> CurriculumQuerySet:
        return self.filter(owner__in=access.owners(actor), deleted_at=None)


class Curriculum(models.Model):
    JOB_KIND = "curriculum"

    class Status(models.TextChoices):
        PREPARING = "preparing"
        READY = "ready"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="curricula")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Those of the token that made it. Its model is shown only what that token could read.
    scopes = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    # From then on nobody sees it, and a sweep removes it.
    deleted_at = models.DateTimeField(null=True)

    name = models.CharField(max_length=100, blank=True)
    strategy = models.CharField(max_length=32)
    seed = models.PositiveBigIntegerField()
    batch_size = models.PositiveIntegerField()
    # It writes the tasks' topology records.
    model = models.ForeignKey(Model, models.PROTECT, null=True, related_name="+")
    is_hosted = models.BooleanField()
    task_count = models.PositiveIntegerField()
    source_count = models.PositiveIntegerField()

    # The job makes the pool of the draft, which is what the caller asked for.
    job = models.OneToOneField(Job, models.PROTECT, related_name="curriculum")
    draft = models.FileField(max_length=200, blank=True)
    pool = models.FileField(max_length=200, blank=True)
    size = models.PositiveBigIntegerField()
    # The identifier filter's latest.
    screening_job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")

    # How many batches it has, and how many steps can hear of no further result. That is one more
    # while a batch is being chosen.
    steps = models.PositiveIntegerField(default=0)
    sealed = models.PositiveIntegerField(default=0)
    # What the scheduler had learnt after so many steps. It only saves time.
    snapshot = models.FileField(max_length=200, blank=True)
    snapshot_steps = models.PositiveIntegerField(default=0)

    objects = CurriculumQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "curricula"

    def __str__(self) -> str:
        return self.name or f"curriculum {self.id.hex[:8]}"

    def get_absolute_url(self) -> str:
        return reverse("curriculum", args=[self.id])

    @property
    def status(self) -> Status:
        if self.pool:
            return self.Status.READY
        return self.Status.PREPARING if self.job.is_open else self.Status.FAILED

    @property
    def error(self) -> str:
        return self.job.error if self.status == self.Status.FAILED else ""

    def lock(self) -> None:
        """Until the transaction ends, nobody else adds to its history. Raises if it was deleted."""
        own = Curriculum.objects.filter(deleted_at=None).select_for_update(no_key=True)
        self.steps, self.sealed = own.values_list("steps", "sealed").get(id=self.id)


def stored_bytes(owner: Owner) -> int:
    kept = Curriculum.objects.filter(owner=owner, deleted_at=None)
    return kept.aggregate(size=models.Sum("size"))["size"] or 0


class Source(Tally):
    """What the scheduler takes for one environment: a split of a release, or outside tasks."""

    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "sources", db_index=False)
    position = models.PositiveIntegerField()
    environment = models.CharField(max_length=200)
    count = models.PositiveIntegerField()
    # The range of its rewards, if one is declared.
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)

    release = models.ForeignKey(Release, models.PROTECT, null=True, related_name="+")
    version = models.CharField(max_length=64, blank=True)
    variant = models.CharField(max_length=200, blank=True)
    split = models.CharField(max_length=200, blank=True)
    # A hosted one's tasks are together in the pool, in order, from here.
    first = models.PositiveIntegerField(default=0)
    # How many levels each aspect of its difficulty has.
    levels = JSONTextField(default=dict)

    picks = models.PositiveIntegerField(default=0)
    last_step = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("curriculum", "position", name="one_source_a_place")]

    def __str__(self) -> str:
        if not self.release_id:
            return self.environment
        return f"{self.environment}@{self.version}:{self.variant}/{self.split}"

    @property
    def names(self) -> set[str]:
        """What a phase may call it."""
        if not self.release_id:
            return {self.environment}
        releases = self.environment, f"{self.environment}@{self.version}"
        return {name + variant for name in releases for variant in ("", f":{self.variant}")}

    def place_of(self, task: int) -> tuple[object, str, str, int]:
        """The release, variant, split and index of the task at this position in the pool."""
        return self.release_id, self.variant, self.split, task - self.first

    def task_id(self, index: int) -> str:
        return f"{self}/{index}"


class Phase(models.Model):
    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "phases", db_index=False)
    position = models.PositiveIntegerField()
    # Null until it has begun.
    first_step = models.PositiveIntegerField(null=True)
    # What ended the one before: `steps` or `success_rate`.
    begun_by = models.CharField(max_length=16, blank=True)
    rules_data = JSONTextField()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("curriculum", "position", name="one_phase_a_place")]

    def __str__(self) -> str:
        return self.rules.name or f"phase {self.position}"

    @cached_property
    def rules(self) -> NewPhase:
        return msgspec.convert(self.rules_data, NewPhase)
