from __future__ import annotations

import uuid
from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from accounts import access
from accounts.models import Actor, Owner, User
from environments.models import Release
from evaluations.models import Benchmark
from inference.models import Model
from jobs.models import Job
from training.curriculum.models import Curriculum
from training.plans import Plan


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, actor: Actor) -> RunQuerySet:
        return self.filter(owner__in=access.owners(actor))

    def for_display(self) -> RunQuerySet:
        releases = Release.objects.select_related("environment__owner").defer("readme")
        joined = self.select_related("owner", "created_by", "job", "model__owner")
        return joined.prefetch_related(models.Prefetch("releases", releases))


class Run(models.Model):
    """One base model, trained on some environments."""

    JOB_KIND = "training"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="training_runs")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    name = models.CharField(max_length=100)
    # What the names of its models and downloads begin with.
    label = models.CharField(max_length=40, default="run")

    # A Hugging Face id or a folder, and the commit that an id meant when the run was made.
    base = models.CharField(max_length=200)
    revision = models.CharField(max_length=64, blank=True)
    settings = models.JSONField()
    releases = models.ManyToManyField(Release, related_name="+")
    curriculum = models.OneToOneField(Curriculum, models.PROTECT, related_name="training_run")
    # What its weights are evaluated on, and whether only its owner's members see the results.
    benchmarks = models.ManyToManyField(Benchmark, related_name="+")
    private = models.BooleanField(default=False)
    # The weights in training. It points at the run's engine, while there is one.
    model = models.OneToOneField(Model, models.PROTECT, null=True, related_name="training_run")

    job = models.OneToOneField(Job, models.PROTECT, related_name="training_run")
    # GPUs on each of its nodes. With none, it takes `processes` CPU slots on each.
    gpus = models.PositiveSmallIntegerField(default=0)
    processes = models.PositiveSmallIntegerField(default=1)
    nodes = models.PositiveSmallIntegerField(default=1)
    priority = models.SmallIntegerField(default=0)
    # An operator has put it before every owner's share.
    urgent = models.BooleanField(default=False)
    start_at = models.DateTimeField(null=True)
    # From the moment that someone asks for a pause, until someone resumes it.
    paused_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Why it was still queued when the scheduler last looked.
    wait_reason = models.TextField(blank=True)
    schedule = models.ForeignKey("Schedule", models.SET_NULL, null=True, related_name="runs")

    objects = RunQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("training-run", args=[self.id])

    def count_steps(self) -> int:
        last = self.updates.values_list("step", flat=True).last()
        return 0 if last is None else last + 1

    def label_after(self, steps: int) -> str:
        return f"{self.label}-step-{steps}"

    @cached_property
    def plan(self) -> Plan:
        return msgspec.convert(self.settings, Plan)
