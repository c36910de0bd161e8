"""What the home page lists."""

from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import Actor
from environments.models import Environment, Release


def playable(actor: Actor) -> QuerySet[Environment]:
    ready = Environment.objects.visible_to(actor).filter(latest__isnull=False)
    joined = ready.select_related("owner", "latest").defer("latest__readme")
    return joined.order_by("-latest__created_at")


def unfinished(actor: Actor) -> list[Release]:
    """Builds in progress, then the failures that no later release has put right."""
    visible = Release.objects.visible_to(actor).select_related("environment__owner", "job")
    releases = visible.defer("readme", "variants_data")
    later = Release.objects.filter(
        environment=OuterRef("environment"), created_at__gt=OuterRef("created_at")
    )
    failed = releases.filter(~Exists(later), status=Release.Status.FAILED)
    return [*releases.filter(status=Release.Status.BUILDING)[:20], *failed[:5]]
