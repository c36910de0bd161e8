"""Tell an owner's people of something: on the site, and by each of its webhooks."""

from collections.abc import Mapping

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from accounts import access
from accounts.models import Actor, Notification, Owner, Role
from accounts.webhooks import delivering


def tell(owner: Owner, event: str, text: str, page: str, data: Mapping[str, object]) -> None:
    """Call inside the transaction that makes the change, so that each is told exactly once."""
    writers = owner.memberships.filter(role__gte=Role.WRITER).values_list("user", flat=True)
    Notification.objects.bulk_create(
        Notification(user_id=user, owner=owner, event=event, text=text, page=page)
        for user in writers
    )
    delivering.queue(owner, event, {"text": text, "url": settings.HUB_URL + page, "data": data})


def listed(actor: Actor) -> QuerySet[Notification]:
    """Whoever leaves an organisation loses its news too."""
    return Notification.objects.filter(user=actor.pk or 0, owner__in=access.owners(actor))


def unread(actor: Actor) -> QuerySet[Notification]:
    return listed(actor).filter(read_at=None)


def mark_read(actor: Actor) -> None:
    unread(actor).update(read_at=timezone.now())
