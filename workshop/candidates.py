"""Build a model's files as a release that nobody sees, and keep it only if it passes.

The run's own job does the building and the playing, so it never waits for another worker.
"""

import contextlib
import io
import itertools
import zipfile
from collections.abc import Iterator, Mapping

import msgspec
from django.core.files import File
from django.db.models import Q
from django.utils import timezone

from accounts import access
from accounts.models import Owner, Role
from accounts.names import LONGEST
from environments.builds import building
from environments.models import Environment, Release
from environments.uploads import candidates, packages
from jobs.leases import TERM, Lease
from jobs.lifecycle import JobFailed
from jobs.models import Job
from rollyard import HubError
from workshop.models import Run
from workshop.replies import Problem

# Of a name that may get a suffix or a number.
LONGEST_STEM = LONGEST - 8


def zipped(files: Mapping[str, str | bytes]) -> "File[bytes]":
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    content.seek(0)
    return File(content, "draft.zip")


@contextlib.contextmanager
def built(lease: Lease, upload: "File[bytes]") -> Iterator[Release]:
    """It is removed after the block, unless it was kept. Raises `Problem`."""
    job = lease.job
    try:
        package = packages.read(upload)
    except HubError as refusal:
        raise Problem(refusal.detail) from None
    release = candidates.stage(job.created_by, job.owner, package, f"{job.id.hex}-{job.attempt}")
    scratch = release.environment
    try:
        _build(release, lease)
        yield release
    finally:
        candidates.discard(scratch)


def new_environment(owner: Owner, name: str) -> Environment:
    """A private one. A name that is taken gets a number. Call it with the owner locked."""
    numbered = (f"{name[:LONGEST_STEM].rstrip('-')}-{n}" for n in itertools.count(2))
    own = owner.environments
    free = next(n for n in itertools.chain([name], numbered) if not own.filter(name=n).exists())
    return own.create(name=free, private=True)


def keep(run: Run, release: Release, environment: Environment, version: str) -> None:
    """Call it while `loop.holding` the job, once the rounds have all that was spent."""
    access.require_role(release.published_by, run.owner, Role.WRITER)
    release.authorship_data = msgspec.to_builtins(run.authorship)
    candidates.admit(release, environment, version)
    release.job.append_log(f"It was built in {run}, which has the log: {run.get_absolute_url()}\n")
    run.result = release
    run.save(update_fields=["result", "outcome"])


def sweep() -> None:
    """Remove what a worker that died has left. One whose job was just cancelled may be at work."""
    active = Job.objects.filter(Q(ended_at=None) | Q(ended_at__gt=timezone.now() - TERM))
    for scratch in Environment.objects.filter(is_scratch=True).select_related("owner"):
        job_id = scratch.name.removeprefix(candidates.PREFIX).partition("-")[0]
        if not active.filter(id=job_id).exists():
            candidates.discard(scratch)


def _build(release: Release, lease: Lease) -> None:
    try:
        building.carry_out(release, lease)
    except JobFailed as failure:
        # Until it is installed, nothing that the model wrote has had a say.
        if release.build is None or isinstance(failure, building.Hindered):
            raise
        raise Problem(str(failure)) from None
