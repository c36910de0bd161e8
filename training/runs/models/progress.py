"""What a run has done so far."""

from django.db import models

from evaluations.models import Evaluation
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
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["steps"]
        constraints = [models.UniqueConstraint("run", "steps", name="one_checkpoint_a_step")]

    def __str__(self) -> str:
        return f"checkpoint {self.steps}"


class HeldOut(models.Model):
    """An evaluation of the weights after so many steps, on one environment's held-out tasks."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="held_out")
    steps = models.PositiveIntegerField()
    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["steps"]

    def __str__(self) -> str:
        return f"held-out score after {self.steps} steps"
