"""The log of who published, yanked or changed access."""

from django.db.models import QuerySet

from accounts import access
from accounts.models import LONGEST_SUBJECT, Actor, Event, Owner, Role, User


def record(user: User | None, action: str, subject: object, owner: Owner, detail: str = "") -> None:
    """Call inside the transaction that makes the change. It reads as "USER ACTION SUBJECT"."""
    named = str(subject)[:LONGEST_SUBJECT]
    Event.objects.create(owner=owner, user=user, action=action, subject=named, detail=detail)


def log(actor: Actor, owner: Owner) -> QuerySet[Event]:
    access.require_role(actor, owner, Role.WRITER)
    return owner.events.select_related("user")
