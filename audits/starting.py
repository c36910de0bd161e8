"""Hand an audit to a job: after a build, or when a writer asks."""

import difflib
import uuid
from collections import Counter
from collections.abc import Collection
from typing import Any

import msgspec
from django.conf import settings
from django.db import transaction
from django.dispatch import receiver

from accounts import access
from accounts.models import Role, User
from audits.catalogue import DEFECTS
from audits.findings import Scope
from audits.models import Audit
from audits.standing import depth_of
from environments import lookup
from environments.models import Release
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError

MOST_OPEN_EACH = 20
# A worker runs one job of a whole at a time, beside Celery's threads. So it runs one quick audit,
# and one other for each lane, and none of them takes a build's place.
QUICK_LANE = uuid.UUID("0a0d17ed-0000-4000-8000-000000000000")
# The examples take minutes together, just when an author's first publish comes.
EXAMPLES_LANE = uuid.uuid5(QUICK_LANE, "examples")


def start(user: User, release: Release, scope: Scope) -> Audit:
    owner = release.environment.owner
    access.require_role(user, owner, Role.WRITER)
    lookup.require_ready(release)
    variants = [variant.name for variant in release.variants]
    scope = msgspec.structs.replace(
        scope,
        checks=chosen("check", scope.checks, DEFECTS),
        variants=chosen("variant", scope.variants, variants),
    )
    with transaction.atomic():
        owner.lock()
        _require_room(user)
        return _submit(user, release, scope)


@receiver(lifecycle.job_ended)
def follow_build(job: Job, **kwargs: Any) -> None:
    if job.kind != "build" or job.status != Job.Status.SUCCEEDED:
        return
    release = Release.objects.filter(job=job).select_related("environment__owner").first()
    if release and (settings.AUDIT_ON_PUBLISH or release.environment.requires_clean_audit):
        _submit(job.created_by, release, Scope(quick=True), follows_publish=True)


def chosen(kind: str, names: list[str], known: Collection[str]) -> list[str]:
    """Those of the known that are named. To name all is to name none."""
    wanted = {find_name(kind, name, known) for name in names}
    return [name for name in known if name in wanted] if len(wanted) < len(known) else []


def find_name(kind: str, name: str, known: Collection[str]) -> str:
    if (wanted := name.strip().lower()) in known:
        return wanted
    nearest = difflib.get_close_matches(wanted[:200], known, n=1)
    listed = ", ".join(list(known)[:30]) + (" and more" if len(known) > 30 else "")
    hint = f"Did you mean {nearest[0]}?" if nearest else f"The {kind}s are {listed}."
    raise HubError(422, f"unknown_{kind}", f"There is no {kind} {name[:100]!r}.", hint)


def _require_room(user: User) -> None:
    own = Audit.objects.filter(job__status__in=Job.OPEN, job__created_by=user)
    if own.filter(follows_publish=False).count() >= MOST_OPEN_EACH:
        detail = f"You have {MOST_OPEN_EACH} audits that have yet to end."
        raise HubError(429, "too_many_audits", detail, "Wait for one, or cancel it.")


def _submit(user: User, release: Release, scope: Scope, follows_publish: bool = False) -> Audit:
    lane = _quick_lane(release) if scope.quick else _shortest_lane()
    job = lifecycle.submit(Audit.JOB_KIND, user, release.environment.owner, lane)
    return Audit.objects.create(
        id=job.id,
        job=job,
        release=release,
        follows_publish=follows_publish,
        scope_data=msgspec.to_builtins(scope),
        depth=depth_of(scope),
    )


def _quick_lane(release: Release) -> uuid.UUID:
    is_example = (settings.BASE_DIR / "examples" / release.environment.name).is_dir()
    return EXAMPLES_LANE if is_example else QUICK_LANE


def _shortest_lane() -> uuid.UUID:
    lanes = [uuid.uuid5(QUICK_LANE, str(n)) for n in range(max(1, settings.JOBS_AT_ONCE // 2))]
    waiting = Job.objects.filter(status__in=Job.OPEN, whole__in=lanes)
    return min(lanes, key=Counter(waiting.values_list("whole", flat=True)).__getitem__)
