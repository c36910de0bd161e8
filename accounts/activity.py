"""The log of who published, yanked or changed access."""

from accounts.models import Event, Owner, User


def record(user: User | None, action: str, subject: object, owner: Owner, detail: str = "") -> None:
    """Call inside the transaction that makes the change. It reads as "USER ACTION SUBJECT"."""
    Event.objects.create(owner=owner, user=user, action=action, subject=str(subject), detail=detail)
