"""Which of an owner's wheels and sdists a caller may have."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q, QuerySet

from accounts import access
from accounts.models import Actor, Role
from environments import yanking
from environments.models import Distribution, Environment, Release


def projects(actor: Actor, owner: str) -> list[str]:
    return sorted({file.release.environment.name for file in files(actor, owner)})


def files(actor: Actor, owner: str, **filters: str) -> list[Distribution]:
    """Whatever became of their builds, since a package that cannot be played may be imported."""
    found = list(_reachable(actor, owner).filter(**filters))
    if access.owners(actor, Role.WRITER).filter(owner__name=owner).exists():
        return found
    return [file for file in found if not _may_hold_answers(file.release)]


def upstream(actor: Actor, owner: str, name: str) -> str:
    """Where to look for a name that is not the owner's. Empty where there is nowhere to send it."""
    if not settings.UPSTREAM_INDEX:
        return ""
    environments = Environment.objects.filter(owner__name=owner, is_scratch=False)
    held = Q(name=name) & (Q(private=True) | Q(releases__distributions__isnull=False))
    if not access.owners(actor).filter(owner__name=owner).exists():
        # An outsider could tell the private names by which ones are not sent on.
        held |= Q(private=True)
    if environments.filter(held).exists():
        return ""
    address = urlsplit(settings.UPSTREAM_INDEX)
    without_password = address._replace(netloc=address.netloc.rpartition("@")[2])
    return f"{without_password.geturl()}/{name}/"


def _reachable(actor: Actor, owner: str) -> QuerySet[Distribution]:
    environments = Environment.objects.filter(
        Q(private=False) | Q(owner__in=access.owners(actor)), owner__name=owner
    )
    return (
        Distribution.objects.filter(release__environment__in=environments)
        .filter(release__quarantined=False)
        .select_related("release__environment__owner")
        .defer("metadata", "release__readme", "release__variants_data")
    )


def _may_hold_answers(release: Release) -> bool:
    """Uploaders send the wheel first, and the manifest may be in the sdist that follows it."""
    if release.manifest.has_answers:
        return True
    last = yanking.last_built(release.environment)
    if release.status != Release.Status.READY and last and last.manifest.has_answers:
        return True  # Only its build can tell whether it forgot to hide them.
    told = release.distributions.filter(Q(has_manifest=True) | Q(tags=Distribution.SOURCE))
    return release.status == Release.Status.BUILDING and not told.exists()
