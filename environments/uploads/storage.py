"""What an owner keeps in storage, against its quota."""

from django.conf import settings
from django.db.models import Q, QuerySet, Sum
from django.utils.module_loading import import_string

from accounts import quotas
from accounts.models import Owner
from environments.models import Distribution, Release, Workstation
from rollyard import HubError
from sandboxes.models import Image


def used_bytes(owner: Owner) -> int:
    """Every upload, and the files, tasks and downloads of each ready or building release."""
    releases = Release.objects.filter(environment__owner=owner)
    files = Distribution.objects.filter(release__environment__owner=owner)
    unpacked = Q(status__in=[Release.Status.BUILDING, Release.Status.READY])
    totals = (
        releases.filter(unpacked).aggregate(
            total=Sum("size") + Sum("task_file_size") + Sum("downloads_size")
        ),
        releases.filter(distributions=None).aggregate(total=Sum("archive_size")),
        files.aggregate(total=Sum("size")),
        images(owner).aggregate(total=Sum("size")),
    )
    others: list[int] = [import_string(meter)(owner) for meter in settings.STORAGE_METERS]
    return sum(row["total"] or 0 for row in totals) + sum(others)


def images(owner: Owner) -> QuerySet[Image]:
    ready = Release.objects.filter(environment__owner=owner, status=Release.Status.READY)
    of_tasks = Workstation.objects.filter(release__in=ready).values("image")
    used = Q(id__in=ready.values("build__image")) | Q(id__in=of_tasks)
    return Image.objects.filter(used, is_common=False)


def freed_bytes(release: Release) -> int:
    """What a release that was never ready gives back when another takes its place."""
    unpacked = release.size if release.status == Release.Status.BUILDING else 0
    return unpacked + (0 if release.distributions.exists() else release.archive_size)


def require_room(owner: Owner, needed: int) -> None:
    used, quota = used_bytes(owner), quotas.storage_bytes(owner)
    if used + needed > quota:
        raise HubError(
            413,
            "storage_quota",
            f"This needs {needed:,} bytes, and {owner} has used {used:,} of its {quota:,}.",
            "Ask the hub's operator for a larger quota.",
        )
