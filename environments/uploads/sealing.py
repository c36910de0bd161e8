"""What an upload may do to a version that is in use.

A release is sealed by its first successful build. Until then a wheel and an sdist of one version
settle between them which it is built from, so that the order in which they arrive does not matter.
"""

import enum
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts import activity
from accounts.models import User
from environments import yanking
from environments.manifest import Tasks
from environments.models import Distribution, Release
from environments.uploads.metadata import Label
from environments.uploads.packages import Package
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError

OPEN_FOR = timedelta(days=14)
QUARANTINE = (
    "Its wheel and its sdist differ in their manifests, so it may show answers. Put rollyard.toml "
    "inside the Python package, where both get it, and publish a new version."
)


class Effect(enum.Enum):
    NOTHING = enum.auto()
    CREATE = enum.auto()  # In place of a failed release, if there is one.
    RETRY = enum.auto()  # The build.
    ADD = enum.auto()  # A file to download.
    REBUILD = enum.auto()  # Add the file, and make the release from it.


def effect(release: Release | None, package: Package, label: Label | None) -> Effect:
    """The label is that of a file bound for the index."""
    if release is None:
        return Effect.CREATE
    files = list(release.distributions.defer("metadata"))
    if release.status == Release.Status.FAILED and not files:
        return Effect.CREATE
    if release.quarantined:
        raise _taken(release, "is quarantined")
    if label and files:
        return _effect_of_file(release, files, package, label)
    if not label and not files and release.digest == package.contents.digest:
        return Effect.NOTHING
    raise _taken(release, "exists with other files or options")


def joint_rules(release: Release, package: Package) -> tuple[list[str], list[str]]:
    """The private fields and the held-out splits that either names."""
    old, new = release.manifest.tasks, package.manifest.tasks
    return _union(old.private, new.private), _union(old.held_out, new.held_out)


def is_exposed_by(release: Release, package: Package, label: Label) -> bool:
    """Whether this refused sdist shows that its wheel gives answers away, or the reverse."""
    files = list(release.distributions.defer("metadata"))
    if release.quarantined or {file.is_wheel for file in files} != {not label.is_wheel}:
        return False
    if package.refusal:  # What it would hide is unknown, which is too little to stop a ready one.
        return release.status != Release.Status.READY and not any(f.has_manifest for f in files)
    return _hides_more(package.manifest.tasks, release.manifest.tasks)


@transaction.atomic
def quarantine(user: User, release: Release) -> None:
    """Its episodes stay, and so does it. Nobody plays or installs it any more."""
    release.environment.owner.lock()
    lifecycle.cancel(release.job)
    Job.objects.filter(id=release.job_id).update(status=Job.Status.FAILED, error=QUARANTINE)
    release.status, release.quarantined = Release.Status.FAILED, True
    release.save(update_fields=["status", "quarantined"])
    yanking.choose_latest(release.environment)
    activity.record(user, "quarantined", release, release.environment.owner, QUARANTINE)


def _effect_of_file(
    release: Release, files: list[Distribution], package: Package, label: Label
) -> Effect:
    if any((file.sha256, file.tags) == (package.sha256, label.tags) for file in files):
        return Effect.RETRY if release.status == Release.Status.FAILED else Effect.NOTHING
    _require_kinship(release, files, package, label)
    hides_more = _hides_more(package.manifest.tasks, release.manifest.tasks)
    if release.status == Release.Status.READY:
        if hides_more:
            raise _taken(release, "was built without this file's [tasks]")
        if label.is_wheel and any(file.is_wheel for file in files):
            raise _taken(release, "is built, so it takes no further wheel")
        return Effect.ADD
    # The better source has the manifest, else the environment, else needs no build tool.
    rank = package.has_manifest, not package.is_library, label.is_wheel
    best = max((file.has_manifest, bool(file.entry_sha256), file.is_wheel) for file in files)
    return Effect.REBUILD if hides_more or rank > best else Effect.ADD


def _require_kinship(
    release: Release, files: list[Distribution], package: Package, label: Label
) -> None:
    if timezone.now() - files[0].created_at > OPEN_FOR:
        raise _taken(release, f"is over {OPEN_FOR.days} days old, so it takes no further file")
    for file in files:
        # An installer would choose between the two, and a lock would not say which.
        if set(file.tags.split()) & set(label.tags.split()):
            raise _taken(release, f"has {file} with other bytes")
        same_entry = file.entry_sha256 in ("", *package.contents.hashes.values())
        if not same_entry and not package.is_library:
            raise _taken(release, f"has {file} with another environment")


def _hides_more(new: Tasks, old: Tasks) -> bool:
    return bool({*new.private} - {*old.private} or {*new.held_out} - {*old.held_out})


def _union(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


def _taken(release: Release, how: str) -> HubError:
    return HubError(
        409,
        "version_taken",
        f"{release} {how}, and a release never changes.",
        f"Publish these as version {release.environment.next_version()}.",
    )
