"""The build job: from an uploaded archive to a release that can be played."""

import contextlib
import shutil
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from accounts import activity
from environments import secrets, yanking
from environments.builds import (
    covering,
    describing,
    interpreters,
    judging,
    unpacking,
    venvs,
)
from environments.builds.choosing import Choice
from environments.builds.downloads import loading
from environments.manifest import BadManifest
from environments.models import Release
from environments.tables.sources import BadTable
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed, job_ended
from jobs.models import Job
from rollyard import HubError
from sandboxes import backends
from sandboxes.containers.lookup import NoImage
from sandboxes.processes import NoSandbox, SandboxFailed

_FOR_CODE = loading.load, "The environment did not load"
_FOR_A_TABLE = describing.describe_table, "The table could not be published"
_BUILT = [
    *("build", "manifest_data", "variants_data", "unforkable"),
    *("task_file", "task_file_size", "downloads", "downloads_size"),
]


class Hindered(JobFailed):
    """By the hub or its limits, and so through nothing that the release's code did."""


def build(lease: Lease) -> None:
    carry_out(Release.objects.get(job=lease.job), lease)


def carry_out(release: Release, lease: Lease) -> None:
    """Raises `JobFailed`."""
    lease.mask = secrets.mask(release.environment).text
    if release.manifest.verifier.judges or release.manifest.harness.models:
        with _stage(lease, "Finding its models", 0, "A model is missing"):
            judging.require_models(release)
    with _stage(lease, "Unpacking", 0, "The files could not be unpacked"):
        unpacking.provide_for_build(release, lease)
    if release.manifest.format == "harbor":
        from environments.builds import harbor  # It brings Docker's SDK.

        with _stage(lease, "Building and trying its tasks", 0.02, "Its tasks cannot be hosted"):
            harbor.prepare(release, lease)
    image = None
    if release.manifest.needs_docker or backends.default_image():
        with _stage(lease, "Getting the image", 0.05, "The image could not be made ready"):
            image = interpreters.of_image(release, lease)
    choice = Choice(release, image, lease)
    with _stage(lease, "Choosing a Python", 0.08, "A Python is missing"):
        choice.make()
    with choice.explaining():
        _install(release, choice, lease)
        _load(release, lease)
    with _stage(lease, "Checking", 0.95, "It would show what was hidden"):
        covering.check(release, lease)
    if image:
        with _stage(lease, "Storing the image", 0.97, "The image could not be stored"):
            interpreters.keep_image(release, lease)
    with transaction.atomic():
        if not lease.held.select_for_update().exists():
            raise LeaseLost
        release.save(update_fields=_BUILT)


def _install(release: Release, choice: Choice, lease: Lease) -> None:
    with _stage(lease, "Locking dependencies", 0.1, "The dependencies could not be resolved"):
        lock = choice.resolve(lambda python: venvs.lock(release, python, lease))
    with _stage(lease, "Installing", 0.3, "The dependencies could not be installed"):
        release.build = venvs.install(release, choice.python, lock, lease)


def _load(release: Release, lease: Lease) -> None:
    describe, failure = _FOR_A_TABLE if release.manifest.format == "table" else _FOR_CODE
    with _stage(lease, f"Loading {release.manifest.entry}", 0.8, failure):
        describe(release, lease)


@receiver(job_ended)
def settle_release(job: Job, **kwargs: Any) -> None:
    """A release ends as its job does, in the same transaction, whoever ended that."""
    if release := Release.objects.filter(job=job).first():
        succeeded = job.status == Job.Status.SUCCEEDED
        release.status = Release.Status.READY if succeeded else Release.Status.FAILED
        release.is_gated = release.environment.requires_clean_audit
        release.save(update_fields=["status", "is_gated"])
        if succeeded:
            yanking.choose_latest(release.environment)
            activity.record(release.published_by, "published", release, job.owner)
        else:
            transaction.on_commit(lambda: shutil.rmtree(release.folder, ignore_errors=True))


@contextlib.contextmanager
def _stage(lease: Lease, name: str, progress: float, failure: str) -> Iterator[None]:
    lease.begin(name, progress)
    try:
        yield
    except (SandboxFailed, NoImage, BadManifest, BadTable, HubError) as error:
        kind = Hindered if isinstance(error, NoSandbox | NoImage | HubError) else JobFailed
        raise kind(f"{failure}.\n\n{error}".replace("\0", "")) from None
