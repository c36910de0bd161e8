"""Which release a name without a version means, and taking one out of that choice."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from packaging.version import Version

from accounts import access, activity
from accounts.models import Role, User
from environments.models import Environment, Release
from jobs.models import storable
from rollyard import HubError

LONGEST_REASON = 500


def yank(user: User, release: Release, reason: str) -> None:
    access.require_role(user, release.environment.owner, Role.WRITER)
    reason = " ".join(storable(reason).split())
    if not 0 < len(reason) <= LONGEST_REASON:
        detail = f"Give a reason, of {LONGEST_REASON} characters at most."
        raise HubError(422, "invalid", detail, "Its users will see it, so say what is wrong.")
    release.yanked_at, release.yank_reason = timezone.now(), reason
    _save(user, "yanked", release)


def unyank(user: User, release: Release) -> None:
    access.require_role(user, release.environment.owner, Role.WRITER)
    if release.yanked_at:
        release.yanked_at, release.yank_reason = None, ""
        _save(user, "unyanked", release)


@transaction.atomic
def set_gate(user: User, environment: Environment, requires_clean_audit: bool) -> None:
    access.require_role(user, environment.owner, Role.OWNER)
    environment.owner.lock()
    same = Environment.objects.filter(id=environment.id)
    if same.exclude(requires_clean_audit=requires_clean_audit).update(
        requires_clean_audit=requires_clean_audit
    ):
        verb = "began" if requires_clean_audit else "ceased"
        activity.record(user, f"{verb} to require audits of", environment, environment.owner)
    choose_latest(environment)


def choose_latest(environment: Environment) -> None:
    """The highest version that is neither yanked nor held back for its audit.

    Call it with the owner locked, or it would miss a release that is changing just now.
    """
    environment.refresh_from_db(fields=["latest", "requires_clean_audit"])
    ready = environment.releases.filter(status=Release.Status.READY)
    environment.latest_id = _highest(ready.filter(_admitted(environment)))
    environment.has_been_ready = ready.exists()
    environment.save(update_fields=["latest", "has_been_ready"])


def waiting(environment: Environment) -> Release | None:
    """The release that would be the latest, but for its audit."""
    if not environment.requires_clean_audit:
        return None
    highest = _highest(environment.releases.filter(status=Release.Status.READY))
    return (
        None if highest in (None, environment.latest_id) else environment.releases.get(id=highest)
    )


def newest(environment: Environment) -> Release | None:
    """The highest that is not yanked, even if it is held back for its audit."""
    return waiting(environment) or environment.latest


def last_built(environment: Environment) -> Release | None:
    """The release that a new one follows. What it hid is still secret once all are yanked."""
    ready = environment.releases.filter(status=Release.Status.READY)
    return newest(environment) or max(ready, key=lambda each: _rank(each.version), default=None)


def why_held_back(release: Release) -> str | None:
    environment, is_standing = release.environment, not release.yanked_at
    if not (environment.requires_clean_audit and is_standing):
        return None
    latest = environment.latest
    if release.status != Release.Status.READY or (
        latest and _rank(latest.version) >= _rank(release.version)
    ):
        return None
    is_blocked = release.verdict == Release.Verdict.BLOCKED
    state = "has a blocking finding" if is_blocked else "has not had one yet"
    means = f"still means {latest.version}" if latest else "means no release"
    return (
        f"{environment} requires a clean audit, and version {release.version} {state}. "
        f"So the name alone {means}, and {release.version} plays only for those who name it."
    )


def _admitted(environment: Environment) -> Q:
    """The gate keeps releases from becoming the latest. It never unseats the one that is."""
    if not environment.requires_clean_audit:
        return Q()
    passed = Q(verdict__in=[Release.Verdict.CLEAN, Release.Verdict.WARNINGS])
    return passed | Q(verdict="", is_gated=False) | Q(id=environment.latest_id)


def _highest(releases: QuerySet[Release]) -> UUID | None:
    versions = dict(releases.filter(yanked_at=None).values_list("id", "version"))
    return max(versions, key=lambda id: _rank(versions[id]), default=None)


def _rank(version: str) -> tuple[bool, Version]:
    """A pre-release counts only while there is nothing else."""
    return not Version(version).is_prerelease, Version(version)


@transaction.atomic
def _save(user: User, action: str, release: Release) -> None:
    release.environment.owner.lock()
    release.save(update_fields=["yanked_at", "yank_reason"])
    choose_latest(release.environment)
    activity.record(user, action, release, release.environment.owner, release.yank_reason)
