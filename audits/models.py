import uuid
from functools import cached_property

import msgspec
from django.db import models

from audits.findings import Report, Scope
from environments.fields import JSONTextField
from environments.models import Release
from jobs.models import Job


class Audit(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    release = models.ForeignKey(Release, models.PROTECT, related_name="audits")
    job = models.OneToOneField(Job, models.PROTECT, related_name="audit")
    scope_data = JSONTextField()
    report_data = JSONTextField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"audit {self.id}"

    @cached_property
    def scope(self) -> Scope:
        return msgspec.convert(self.scope_data, Scope)

    @cached_property
    def report(self) -> Report | None:
        return msgspec.convert(self.report_data, Report | None)
