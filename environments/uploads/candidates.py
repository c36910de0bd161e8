"""A release that is built and played before it has a name, in an environment that nobody sees.

It is then either admitted, exactly as it was tried, or removed without a trace.
"""

import contextlib
import shutil

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone
from packaging.utils import canonicalize_version

from accounts import activity
from accounts.models import Owner, User
from environments import yanking
from environments.models import Environment, Release
from environments.outages import StorageUnavailable
from environments.uploads import publishing, storage
from environments.uploads.packages import Package
from jobs import lifecycle
from jobs.models import Job

# No owner can give a name that starts so.
PREFIX = "~"


def stage(user: User, owner: Owner, package: Package, label: str) -> Release:
    """It awaits `building.carry_out`. Raises `HubError`."""
    storage.require_room(owner, package.size + package.contents.size)
    blob = publishing.store(package)
    release = publishing.drafted(user, package, publishing.DEFAULT_VERSION, blob)
    with transaction.atomic():
        name = PREFIX + label
        release.environment = owner.environments.create(name=name, private=True, is_scratch=True)
        release.job = lifecycle.record("build", user, owner)
        release.save(force_insert=True)
    return release


def admit(release: Release, environment: Environment, version: str) -> None:
    """Call it in a transaction, with the owner locked."""
    scratch, release.environment = release.environment, environment
    release.version, release.canonical_version = version, canonicalize_version(version)
    release.status, release.is_gated = Release.Status.READY, environment.requires_clean_audit
    release.created_at = timezone.now()
    release.save()
    Environment.objects.filter(id=scratch.id).delete()
    yanking.choose_latest(environment)
    activity.record(release.published_by, "published", release, environment.owner)


def discard(scratch: Environment) -> None:
    """Nothing happens if its release was admitted."""
    with transaction.atomic():
        scratch.owner.lock()
        releases = list(Release.objects.filter(environment=scratch.id))
        Release.objects.filter(environment=scratch.id).delete()
        Job.objects.filter(id__in=[release.job_id for release in releases]).delete()
        Environment.objects.filter(id=scratch.id).delete()
    for release in releases:
        shutil.rmtree(release.folder, ignore_errors=True)
        stored = release.archive, release.task_file, release.downloads
        for name in filter(None, (file.name for file in stored)):
            with contextlib.suppress(StorageUnavailable):
                default_storage.delete(name)
