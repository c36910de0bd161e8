"""Where runs are, and what they hold there."""

from __future__ import annotations

from django.db import models

from accounts.models import Owner
from jobs.models import Job
from training.runs.models.runs import Run


class PlacementQuerySet(models.QuerySet["Placement"]):
    def live(self) -> PlacementQuerySet:
        return self.filter(ended_at=None)


class Placement(models.Model):
    """One node's part in one attempt at a run. Those that have ended are an owner's usage."""

    owner = models.ForeignKey(Owner, models.PROTECT, related_name="+")
    # Deleting a run neither frees its devices early, nor wipes out its usage.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="placements")
    # The run's own job has rank 0. Each other rank has a job that lasts for this attempt.
    rank = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.CASCADE, related_name="placements")
    attempt = models.PositiveIntegerField()
    node = models.CharField(max_length=63)
    address = models.CharField(max_length=300)
    # Where the ranks meet. The first chooses it as it starts.
    port = models.PositiveIntegerField(null=True)
    kind = models.CharField(max_length=3)
    size = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, db_index=True)

    objects = PlacementQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "rank"], condition=models.Q(ended_at=None), name="one_place_a_rank"
            )
        ]

    def __str__(self) -> str:
        return f"rank {self.rank} on {self.node}"


class Hold(models.Model):
    """A device that is taken. Its primary key is why no two jobs can have one."""

    device = models.CharField(max_length=100, primary_key=True)
    number = models.CharField(max_length=100)
    placement = models.ForeignKey(Placement, models.CASCADE, related_name="holds")

    def __str__(self) -> str:
        return self.device
