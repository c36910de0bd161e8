from __future__ import annotations

import msgspec
from django.db import models

from environments.fields import JSONTextField
from environments.models import Release
from episodes.models.episodes import Episode, Status
from episodes.rewards.evolving import Standing
from episodes.shapes import Fault


class Ungraded(models.Model):
    """An episode that has ended and awaits a verifier. The row goes when the verdict is stored."""

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True, related_name="+")
    # Set where it is graded together with the rest of its group.
    group = models.UUIDField(null=True, db_index=True)
    # The status that it gets with its reward. Empty where it only awaits `score_group`.
    ending = models.CharField(max_length=16, choices=Status, blank=True)
    gateway = models.CharField(max_length=200)  # Who grades it.
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"grading of episode {self.episode_id}"


class GroupFault(models.Model):
    """Why `score_group` gave a group no scores. Episodes that had rewards keep them."""

    group = models.UUIDField(primary_key=True)
    fault_data = JSONTextField()

    def __str__(self) -> str:
        return f"fault of group {self.group}"

    @property
    def fault(self) -> Fault:
        return msgspec.convert(self.fault_data, Fault)


class RubricChange(models.Model):
    """One task's rubrics as one group left them. Rows are only ever added."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="+", db_index=False)
    version = models.PositiveIntegerField()
    variant = models.CharField(max_length=200)
    split = models.CharField(max_length=200)
    index = models.PositiveBigIntegerField()
    part = models.CharField(max_length=200)  # The verifier's name, as a release may have several.
    group = models.UUIDField()
    rubrics = JSONTextField()
    reasoning = models.TextField(blank=True)  # Of the model that proposed the new ones.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(fields=["release", "split", "index", "version"], name="rubrics_by_task")
        ]
        constraints = [models.UniqueConstraint("release", "version", name="one_change_a_version")]

    def __str__(self) -> str:
        return f"version {self.version} of the rubrics of {self.release_id}"

    @property
    def standings(self) -> list[Standing]:
        return msgspec.convert(self.rubrics, list[Standing])
