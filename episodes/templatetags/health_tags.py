from urllib.parse import urlencode

from django import template
from django.urls import reverse

from environments.models import Release
from episodes.health import marking
from episodes.health.reports import CauseRate, HealthPeriod
from episodes.health.sightings import OWN_SOURCES

register = template.Library()
register.filter("percent", marking.percent)


@register.simple_tag
def episodes_behind(
    release: Release,
    period: HealthPeriod | None = None,
    cause: CauseRate | None = None,
    faults: bool = False,
) -> str:
    query: dict[str, object] = {"version": release.version}
    if period:
        query |= {"since": period.since.isoformat(), "until": period.until.isoformat()}
    if cause:
        query |= {"source": cause.source, "kind": cause.kind}
    elif faults:
        query |= {"source": OWN_SOURCES}
    environment = release.environment
    address = reverse("health-episodes", args=[environment.owner.name, environment.name])
    return f"{address}?{urlencode(query, doseq=True)}"
