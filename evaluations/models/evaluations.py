from __future__ import annotations

import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse

from accounts import access
from accounts.models import Actor, User
from episodes.models import Episode
from evaluations.models.benchmarks import Benchmark
from inference.models import Model
from jobs.models import Job


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def visible_to(self, actor: Actor) -> EvaluationQuerySet:
        allowed = Q(private=False) | Q(model__owner__in=access.owners(actor))
        return self.filter(allowed, benchmark__in=Benchmark.objects.visible_to(actor))


class Evaluation(models.Model):
    """One model's pass over a benchmark."""

    class Status(models.TextChoices):
        RUNNING = "running"
        # Every trial has an episode that ended, and none failed for the endpoint or the hub.
        COMPLETE = "complete"
        # These two can be resumed, and are not ranked.
        INCOMPLETE = "incomplete"
        CANCELLED = "cancelled"

    JOB_KIND = "evaluation"
    RESUMABLE = (Status.INCOMPLETE, Status.CANCELLED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="evaluations")
    model = models.ForeignKey(Model, models.PROTECT, related_name="evaluations")
    # The model as it was then.
    served_as = models.CharField(max_length=200)
    family = models.CharField(max_length=64, blank=True)
    # Seen only by the members of the model's owner.
    private = models.BooleanField(default=False)
    # Its episodes' tokens are recorded, as far as they can be. Once complete: whether any were.
    record = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="evaluations")
    created_at = models.DateTimeField(auto_now_add=True)

    # Those that play it now, or last did.
    jobs = models.ManyToManyField(Job, related_name="evaluations")
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    error = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)
    # How many of its trials are rows. They are made as workers ask for them.
    dealt = models.PositiveIntegerField(default=0)
    # How many episodes did not count, and were played again.
    retried = models.PositiveIntegerField(default=0)

    objects = EvaluationQuerySet.as_manager()

    def __str__(self) -> str:
        return f"evaluation {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.id])

    @property
    def is_resumable(self) -> bool:
        return self.status in self.RESUMABLE

    @property
    def pause_reason(self) -> str:
        """Why one that is running plays nothing for now. It goes on by itself."""
        if self.status != self.Status.RUNNING:
            return ""
        paused = self.jobs.filter(status=Job.Status.PAUSED).first()
        return paused.pause_reason if paused else ""

    @property
    def played(self) -> int:
        """How many trials have an episode that counts."""
        if self.status == self.Status.COMPLETE:
            return self.benchmark.size
        return self.trials.filter(episode__isnull=False, void=False).count()

    @property
    def open_trials(self) -> models.QuerySet[Trial]:
        """Those that were dealt, and have no episode yet."""
        return self.trials.filter(episode=None)


class Trial(models.Model):
    """One rollout of one task, and the episode that counts for it."""

    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="trials", db_index=False
    )
    index = models.PositiveBigIntegerField()
    rollout = models.PositiveIntegerField()
    # Set once the episode has ended in a way that counts, or it is void.
    episode = models.OneToOneField(Episode, models.PROTECT, null=True, related_name="trial")
    # Its tries ran out, so it shows the last one's failure until the evaluation is resumed.
    void = models.BooleanField(default=False)
    # Who is playing it, and the id of its latest episode, which is chosen before that starts.
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", db_index=False)
    attempt = models.UUIDField(null=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["evaluation"], condition=Q(episode=None), name="open_trials")
        ]
        constraints = [
            models.UniqueConstraint("evaluation", "index", "rollout", name="one_trial_a_rollout")
        ]

    def __str__(self) -> str:
        return f"rollout {self.rollout} of task {self.index}"
