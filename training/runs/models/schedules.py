from __future__ import annotations

import uuid

from django.db import models

from accounts import access
from accounts.models import Actor, Owner, User
from environments.fields import JSONTextField


class ScheduleQuerySet(models.QuerySet["Schedule"]):
    def visible_to(self, actor: Actor) -> ScheduleQuerySet:
        return self.filter(owner__in=access.owners(actor))


class Schedule(models.Model):
    """A request for a run, which is made again whenever a cron expression says."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="training_schedules")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Those of the token that made it. Its runs are made with no more.
    scopes = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    name = models.CharField(max_length=100)
    cron = models.CharField(max_length=200)
    timezone = models.CharField(max_length=64)
    request = JSONTextField()

    # Null while it is paused.
    next_at = models.DateTimeField(null=True, db_index=True)
    fired_at = models.DateTimeField(null=True)
    # Why it made no run when it last fired.
    problem = models.TextField(blank=True)

    objects = ScheduleQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
