from __future__ import annotations

import uuid
from functools import cached_property
from typing import cast

import msgspec
from django.db import models
from django.urls import reverse

from accounts.models import Actor, User
from audits.findings import Finding, Report, Scope, Severity
from audits.standing import Standing, is_graver
from environments.fields import JSONTextField
from environments.models import Release
from jobs.models import Job


class AuditQuerySet(models.QuerySet["Audit"]):
    def visible_to(self, actor: Actor) -> AuditQuerySet:
        return self.filter(release__in=Release.objects.visible_to(actor))

    def for_lists(self) -> AuditQuerySet:
        return self.select_related("job__created_by").defer("scope_data", "report_data")


class Audit(models.Model):
    JOB_KIND = "audit"

    # Its job's too.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    release = models.ForeignKey(Release, models.PROTECT, related_name="audits")
    job = models.OneToOneField(Job, models.PROTECT, related_name="audit")
    follows_publish = models.BooleanField(default=False)
    scope_data = JSONTextField()
    report_data = JSONTextField(null=True)
    # From those two, for lists.
    depth = models.CharField(max_length=8)
    counts = JSONTextField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AuditQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"audit {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("audit", args=[self.id])

    @cached_property
    def scope(self) -> Scope:
        return msgspec.convert(self.scope_data, Scope)

    @cached_property
    def report(self) -> Report | None:
        return msgspec.convert(self.report_data, Report | None)


class Dossier(models.Model):
    """A release's reports, merged."""

    release = models.OneToOneField(Release, models.CASCADE, primary_key=True, related_name="+")
    standing_data = JSONTextField()

    def __str__(self) -> str:
        return f"dossier of {self.release}"

    @classmethod
    def standing_of(cls, release: Release) -> Standing:
        stored = cls.objects.filter(release=release).values_list("standing_data", flat=True)
        return msgspec.convert(stored.first() or {}, Standing)


class Acceptance(models.Model):
    """An owner's word that what a check finds in a variant is meant, or can be lived with."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="acceptances", db_index=False)
    check_name = models.CharField(max_length=40)
    variant = models.CharField(max_length=200)
    # As it stood then.
    severity = models.CharField(max_length=8)
    reason = models.CharField(max_length=500)
    accepted_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    accepted_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("release", "check_name", "variant", name="one_acceptance")
        ]

    def __str__(self) -> str:
        return f"acceptance of {self.check_name}"

    def covers(self, finding: Finding) -> bool:
        return not is_graver(finding.severity, cast(Severity, self.severity))
