from typing import Any

from django import template

from audits import documents
from environments.models import Release

register = template.Library()


@register.inclusion_tag("audits/summary.html")
def audit_summary(release: Release) -> dict[str, Any]:
    """For the page of a release, where its author waits after publishing."""
    last = release.audits.for_lists().first()
    return {"release": release, "audit": last and documents.listed(last, sees_code=False)}
