"""Batches and results are the history. It is only ever added to.

A `task` is a position in the pool, and a `source` the position of its environment.
"""

from __future__ import annotations

from functools import cached_property

import msgspec
from django.db import models
from django.db.models import Exists, OuterRef

from accounts.models import User
from environments.fields import JSONTextField
from episodes.models import OPEN, Episode
from training.curriculum.documents import CurriculumBatch
from training.curriculum.models.curricula import Curriculum
from training.curriculum.models.tallies import Tally


class BatchQuerySet(models.QuerySet["Batch"]):
    def for_lists(self) -> BatchQuerySet:
        return self.defer("tasks", "sources", "document_data")


class Batch(Tally):
    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "batches", db_index=False)
    step = models.PositiveIntegerField()
    phase = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    size = models.PositiveIntegerField()
    environments = models.PositiveIntegerField()
    # How many of the pool's tasks have been chosen, in this step or before.
    covered = models.PositiveIntegerField()
    paused = models.PositiveIntegerField()
    left_out = models.PositiveIntegerField()
    relaxed = JSONTextField()

    # Last, since SQLite reads a row from its start. The first two have an item for each pick.
    tasks = JSONTextField()
    sources = JSONTextField()
    document_data = JSONTextField()

    objects = BatchQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("curriculum", "step", name="one_batch_a_step")]

    def __str__(self) -> str:
        return f"step {self.step} of curriculum {self.curriculum_id}"

    @cached_property
    def document(self) -> CurriculumBatch:
        return msgspec.convert(self.document_data, CurriculumBatch)


class Result(Tally):
    """One group."""

    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "results", db_index=False)
    # The first step whose choice knew of it.
    known_from = models.PositiveIntegerField()
    step = models.PositiveIntegerField()
    task = models.PositiveIntegerField()
    source = models.PositiveIntegerField()
    # Its id, if it has one. That of one which was played here is its episodes' `group`.
    group = models.CharField(max_length=200, blank=True)
    played_here = models.BooleanField(default=False)
    # The rewards as they came, with null for an episode that has none.
    given = JSONTextField()

    class Meta:
        indexes = [
            models.Index(fields=["curriculum", "known_from"], name="results_in_order"),
            models.Index(fields=["curriculum", "source", "step"], name="results_by_source"),
        ]
        constraints = [
            models.UniqueConstraint("curriculum", "step", "task", "group", name="one_result_a_try"),
            models.UniqueConstraint(
                fields=["curriculum", "group"],
                condition=~models.Q(group=""),
                name="one_result_a_group",
            ),
        ]

    def __str__(self) -> str:
        return f"result of task {self.task} in step {self.step}"


class AwaitedGroupQuerySet(models.QuerySet["AwaitedGroup"]):
    def begun(self) -> AwaitedGroupQuerySet:
        return self.filter(Exists(_members()))

    def unbegun(self) -> AwaitedGroupQuerySet:
        return self.exclude(Exists(_members()))

    def ended(self) -> AwaitedGroupQuerySet:
        return self.begun().exclude(Exists(_members().filter(status__in=OPEN)))


def _members() -> models.QuerySet[Episode]:
    return Episode.objects.filter(group=OuterRef("id"))


class AwaitedGroup(models.Model):
    """A group that is played here. The row comes before its episodes, and goes with its result."""

    id = models.UUIDField(primary_key=True)
    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "awaited")
    player = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    step = models.PositiveIntegerField()
    task = models.PositiveIntegerField()
    source = models.PositiveIntegerField()
    asked_at = models.DateTimeField(auto_now=True)

    objects = AwaitedGroupQuerySet.as_manager()

    def __str__(self) -> str:
        return f"group {self.id}"


class Block(models.Model):
    """A task that this curriculum never chooses again."""

    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "blocks", db_index=False)
    task = models.PositiveIntegerField()
    task_id = models.TextField()
    reason = models.TextField()
    # The proof, and the first step that lacks the task.
    episode = models.ForeignKey(Episode, models.PROTECT, null=True, related_name="+")
    step = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("curriculum", "task", name="one_block_a_task")]

    def __str__(self) -> str:
        return f"block on {self.task_id}"
