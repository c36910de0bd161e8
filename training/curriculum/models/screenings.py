from django.db import models

from training.curriculum.models.curricula import Curriculum


class Screening(models.Model):
    """What the identifier filter made of one group that was played here."""

    JOB_KIND = "screening"

    class Outcome(models.TextChoices):
        WAITING = "waiting"
        PASSED = "passed"
        BLOCKED = "blocked"
        ABSTAINED = "abstained"

    curriculum = models.ForeignKey(Curriculum, models.CASCADE, "screenings")
    group = models.UUIDField()
    step = models.PositiveIntegerField()
    task = models.PositiveIntegerField()
    task_id = models.TextField()
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.WAITING)
    note = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["curriculum", "id"],
                condition=models.Q(outcome="waiting"),
                name="waiting_screenings",
            )
        ]

    def __str__(self) -> str:
        return f"screening of group {self.group}"
