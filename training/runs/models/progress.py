"""What a run has done so far."""

import uuid

from django.db import models

from accounts.models import Owner
from evaluations.models import Evaluation
from inference.models import Model
from training.runs.models.runs import Run


class Update(models.Model):
    """One step, from 0: its groups, and the change that they made to the weights."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="updates", db_index=False)
    step = models.PositiveIntegerField()
    groups = models.JSONField()
    metrics = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["step"]
        constraints = [models.UniqueConstraint("run", "step", name="one_update_a_step")]

    def __str__(self) -> str:
        return f"step {self.step}"


class Checkpoint(models.Model):
    """The weights and the optimiser after so many steps."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="checkpoints", db_index=False)
    steps = models.PositiveIntegerField()
    # Each file's name, size and SHA-256.
    files = models.JSONField()
    size = models.PositiveBigIntegerField()
    # What a user has registered it as.
    model = models.ForeignKey(Model, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["steps"]
        constraints = [models.UniqueConstraint("run", "steps", name="one_checkpoint_a_step")]

    def __str__(self) -> str:
        return f"checkpoint after {self.steps} steps"

    @property
    def is_registered(self) -> bool:
        return self.model is not None and self.model.retired_at is None

    @property
    def archive_path(self) -> str:
        return f"/api/v1/training/{self.run_id}/checkpoints/{self.steps}/archive"


class Upload(models.Model):
    """One file in storage. It is part of no checkpoint until all of them have arrived."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Without one, it only waits for the sweep.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="uploads")
    checkpoint = models.ForeignKey(Checkpoint, models.SET_NULL, null=True, related_name="uploads")
    steps = models.PositiveIntegerField()
    name = models.CharField(max_length=200)
    size = models.PositiveBigIntegerField()
    # These two are empty until it has arrived.
    sha256 = models.CharField(max_length=64, blank=True)
    file = models.FileField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> str:
        return f"checkpoints/{self.id.hex}"


def stored_bytes(owner: Owner) -> int:
    return Upload.objects.filter(run__owner=owner).aggregate(size=models.Sum("size"))["size"] or 0


class HeldOut(models.Model):
    """An evaluation of the weights after so many steps, on one environment's held-out tasks."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="held_out")
    steps = models.PositiveIntegerField()
    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["steps"]

    def __str__(self) -> str:
        return f"held-out score after {self.steps} steps"
