from __future__ import annotations

import uuid

from django.db import models
from django.urls import reverse
from msgspec.structs import astuple

from accounts import access
from accounts.models import Actor, Owner, Role
from environments.fields import JSONTextField
from environments.models import Authorship, Release
from inference.models import Model
from inference.shapes import Usage
from jobs.models import Job


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, actor: Actor) -> RunQuerySet:
        """Its owner's writers, since its rounds hold source code and answers."""
        return self.filter(owner__in=access.owners(actor, Role.WRITER))


class Run(models.Model):
    class Kind(models.TextChoices):
        """Each is also the kind of its job, and the name of its package."""

        SHAPING = "shaping"
        DRAFTING = "drafting"
        GROWING = "growing"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=16, choices=Kind)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="workshop_runs")
    job = models.OneToOneField(Job, models.PROTECT, related_name="workshop_run")
    # Null where a person wrote the code.
    model = models.ForeignKey(Model, models.PROTECT, null=True, related_name="+")
    # The release that it starts from, and the one that it made.
    release = models.ForeignKey(Release, models.PROTECT, null=True, related_name="+")
    result = models.ForeignKey(Release, models.SET_NULL, null=True, related_name="+")
    settings = JSONTextField(default=dict)
    outcome = JSONTextField(default=dict)
    # What it was given that is too large to show among its settings.
    material = JSONTextField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RunQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.kind} run {self.id.hex[:8]}"

    def get_absolute_url(self) -> str:
        return reverse("workshop-run", args=[self.id])

    @property
    def usage(self) -> Usage:
        spent = self.rounds.values_list("input_tokens", "output_tokens", "cost")
        return sum((Usage(*each) for each in spent), Usage())

    @property
    def authorship(self) -> Authorship | None:
        """The mark for a release that it makes, with all that it has spent so far."""
        if not self.model:
            return None
        spent = self.usage
        tokens = spent.input_tokens + spent.output_tokens
        return Authorship(str(self.model), self.id, tokens, spent.cost)


class Round(models.Model):
    """One reply and what came of it. It is stored before it is measured, having been paid for."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rounds", db_index=False)
    # Empty, but for a final run and for a baseline's own line of rounds.
    arm = models.CharField(max_length=64, blank=True)
    number = models.PositiveIntegerField()  # From 1, within its arm.

    prompt = JSONTextField(default=list)
    reply = models.TextField(blank=True)
    code = models.TextField(blank=True)
    # From the arm's last round that had code.
    diff = models.TextField(blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True)

    # Why it cost a round, with no measurement or only part of one.
    problem = models.TextField(blank=True)
    measured = JSONTextField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("run", "arm", "number", name="one_round_a_number")]

    def __str__(self) -> str:
        return f"{self.arm} round {self.number}".strip()

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cost)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def charge(self, usage: Usage) -> None:
        self.input_tokens, self.output_tokens, self.cost = astuple(self.usage + usage)
