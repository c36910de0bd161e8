"""Mark a release as unhealthy, clear the mark, and tell its writers once of each change."""

import logging
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from django.db import transaction
from django.utils import timezone

from accounts import access, activity, notifications
from accounts.models import Role, User
from charts import figures
from environments.models import Environment, Release
from episodes import outages
from episodes.health import counting, evidence, pausing, rule, sightings, signs
from episodes.health.rule import Assessment
from episodes.health.sightings import Sighting
from episodes.health.signs import Sign
from episodes.models import HealthPolicy, HealthRecord

logger = logging.getLogger(__name__)


class Checkup(NamedTuple):
    threshold: float
    cleared_at: datetime | None
    newest: list[Sighting]
    assessment: Assessment
    signs: list[Sign]


def sweep(seconds: float) -> None:
    """Only releases that were just played are looked at."""
    played = Release.objects.filter(id__in=counting.catch_up(seconds))
    for release in played.select_related("environment__owner").defer("readme"):
        try:
            review(release)
        except outages.ERRORS:
            raise
        except Exception:  # The others still need theirs.
            logger.exception("The health of %s could not be reviewed", release)
    pausing.resume_missed()


def review(release: Release) -> Checkup:
    """Bring its mark up to date. That writes nothing unless something has changed."""
    record = HealthRecord.objects.filter(release=release).first() or HealthRecord()
    threshold, newest = HealthPolicy.threshold_of(release.environment_id), sightings.newest(release)
    callers = evidence.callers(release, newest, record.cleared_at)
    assessment = rule.assess(callers, threshold, release.task_count)
    found = signs.of(release, newest, assessment)
    checkup = Checkup(threshold, record.cleared_at, newest, assessment, found)
    if assessment.is_over and not release.unhealthy_since:
        _mark(release, checkup)
    elif release.unhealthy_since and (assessment.is_under or threshold == 1):
        _unmark(release, f"Its fault rate is within the threshold of {figures.rate(threshold)}.")
    for sign in found:
        if sign.kind not in record.warned:
            _warn(release, sign)
    return checkup


@transaction.atomic
def clear(user: User, release: Release) -> None:
    """Only episodes that begin from now on can mark it again. One with no mark is unchanged."""
    owner = release.environment.owner
    access.require_role(user, owner, Role.WRITER)
    if _unmark(release, f"{user} cleared its mark."):
        now = {"cleared_at": timezone.now()}
        HealthRecord.objects.update_or_create(release=release, defaults=now)
        activity.record(user, "cleared the unhealthy mark of", release, owner)


def set_threshold(user: User, environment: Environment, threshold: float | None) -> None:
    """With None, it has the hub's again."""
    access.require_role(user, environment.owner, Role.OWNER)
    with transaction.atomic():
        environment.owner.lock()
        HealthPolicy.objects.filter(environment=environment).delete()
        if threshold is not None:
            HealthPolicy.objects.create(environment=environment, threshold=threshold)
        now = figures.rate(HealthPolicy.threshold_of(environment.id))
        activity.record(user, "set the fault threshold of", environment, environment.owner, now)
    for release in environment.releases.exclude(unhealthy_since=None):
        review(release)


def page(release: Release) -> str:
    """Written out, since a worker's first `reverse` loads every view, here under the write lock."""
    return f"/envs/{release.environment}/health/?{urlencode({'version': release.version})}"


@transaction.atomic
def _mark(release: Release, checkup: Checkup) -> None:
    release.environment.owner.lock()
    cleared = HealthRecord.objects.filter(release=release).values_list("cleared_at", flat=True)
    threshold = HealthPolicy.threshold_of(release.environment_id)
    if (cleared.first(), threshold) != (checkup.cleared_at, checkup.threshold):
        return  # Somebody has had their say meanwhile.
    rate = checkup.assessment.rate
    low, high = map(figures.rate, rate.interval)
    reason = (
        f"The environment or its verifier faulted in {figures.rate(rate.value)} of {rate.of:,.0f} "
        f"recent episodes (95% interval {low} to {high}), "
        f"over the threshold of {figures.rate(threshold)}."
    )
    unmarked = Release.objects.filter(id=release.id, unhealthy_since=None)
    if unmarked.update(unhealthy_since=timezone.now(), unhealthy_reason=reason):
        facts = {"reason": reason, "rate": rate.value, "interval": rate.interval}
        _tell(release, "unhealthy", f"is unhealthy. {reason}", facts | {"threshold": threshold})
    release.refresh_from_db(fields=["unhealthy_since", "unhealthy_reason"])


@transaction.atomic
def _unmark(release: Release, reason: str) -> bool:
    release.environment.owner.lock()
    marked = Release.objects.filter(id=release.id, unhealthy_since__isnull=False)
    release.unhealthy_since, release.unhealthy_reason = None, ""
    if not marked.update(unhealthy_since=None, unhealthy_reason=""):
        return False
    _tell(release, "recovered", f"is no longer unhealthy. {reason}", {"reason": reason})
    pausing.resume(release.id)
    return True


@transaction.atomic
def _warn(release: Release, sign: Sign) -> None:
    """Once for each kind and release, since a sign may come and go with every batch."""
    release.environment.owner.lock()
    record, _ = HealthRecord.objects.get_or_create(release=release)
    if sign.kind not in record.warned:
        record.warned.append(sign.kind)
        record.save(update_fields=["warned"])
        facts = {"kind": sign.kind, "reason": sign.detail}
        _tell(release, "warning", f"has a warning. {sign.detail}", facts)


def _tell(release: Release, event: str, news: str, facts: Mapping[str, object]) -> None:
    environment = release.environment
    data = {"environment": str(environment), "version": release.version, **facts}
    notifications.tell(
        environment.owner, f"release.{event}", f"{release} {news}", page(release), data
    )
