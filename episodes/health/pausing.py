"""Jobs that learn from a release, or score on it, wait while it is unhealthy.

Such a job asks `due` as it works. Given a pause, it lets its live episodes end, stores its
progress and raises the pause. It is run again, from the top of its function, once the mark clears.
"""

from uuid import UUID

from environments.models import Release
from jobs import lifecycle
from jobs.lifecycle import JobPaused
from jobs.models import Job

AWAITS = "health:"


def due(*releases: UUID) -> JobPaused | None:
    marked = Release.objects.filter(id__in=releases, unhealthy_since__isnull=False)
    if (release := marked.select_related("environment__owner").first()) is None:
        return None
    return JobPaused(f"{release} is unhealthy. {release.unhealthy_reason}", f"{AWAITS}{release.id}")


def resume(release: UUID) -> None:
    lifecycle.resume(f"{AWAITS}{release}")


def resume_missed() -> None:
    """A mark may clear between a job's last look and its pause."""
    paused = Job.objects.filter(status=Job.Status.PAUSED, awaits__startswith=AWAITS)
    awaited = {name.removeprefix(AWAITS) for name in paused.values_list("awaits", flat=True)}
    sound = Release.objects.filter(id__in=awaited, unhealthy_since=None)
    for release in sound.values_list("id", flat=True):
        resume(release)
