"""Links that let one person into the hub, or into an organisation."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from accounts import access, activity, keys, memberships
from accounts.models import Invitation, InvitationQuerySet, Owner, Role, User
from rollyard import HubError

DAYS = 7
MOST_DAYS = 30


@transaction.atomic
def make(
    by: User | None,
    organisation: Owner | None = None,
    role: Role = Role.READER,
    days: int = DAYS,
    note: str = "",
) -> tuple[Invitation, str]:
    """The invitation, and the path of its link, which cannot be had again."""
    if organisation:
        organisation.lock()  # Its maker may be stepping down.
    if by:
        require_right(by, organisation)
    elif organisation:
        memberships.require_organisation(organisation)
    key = keys.new()
    invitation = Invitation.objects.create(
        digest=keys.digest(key),
        note=note,
        organisation=organisation,
        role=role,
        made_by=by,
        expires_at=timezone.now() + timedelta(days=days),
    )
    _record(by, "made", invitation)
    return invitation, reverse("open-invitation", args=[key])


def require_right(user: User, organisation: Owner | None) -> None:
    if organisation:
        access.require_role(user, organisation, Role.OWNER)
        memberships.require_organisation(organisation)
    else:
        access.require_operator(user)


def pending(user: User, organisation: Owner | None) -> InvitationQuerySet:
    require_right(user, organisation)
    return Invitation.objects.usable().filter(organisation=organisation).select_related("made_by")


@transaction.atomic
def revoke(by: User, organisation: Owner | None, id: int) -> None:
    if not (invitation := pending(by, organisation).filter(id=id).first()):
        raise gone()
    _record(by, "revoked", invitation)
    if not invitation.delete()[0]:  # Its guest came first.
        raise gone()


def find(digest: str) -> Invitation | None:
    usable = Invitation.objects.usable().select_related("organisation", "made_by")
    return usable.filter(digest=digest).first()


def adds_to(invitation: Invitation, user: User) -> bool:
    """Whether it gives an existing user anything. If not, it is kept for its real guest."""
    had = user.memberships.filter(owner=invitation.organisation, role__gte=invitation.role)
    return invitation.organisation is not None and not had.exists()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    if organisation := invitation.organisation:
        organisation.lock()
    # Of two who come at once, only one deletes the row.
    deleted, _ = Invitation.objects.usable().filter(id=invitation.id).delete()
    if not deleted:
        raise gone()
    if organisation and adds_to(invitation, user):
        organisation.memberships.update_or_create(user=user, defaults={"role": invitation.role})
    _record(user, "accepted", invitation)


def gone() -> HubError:
    detail = "This invitation has been used, has expired or was revoked."
    return HubError(404, "unknown_invitation", detail, "Ask for a new one.")


def _record(by: User | None, action: str, invitation: Invitation) -> None:
    """One into the hub has no organisation's log to go in, so it goes in the operator's."""
    if organisation := invitation.organisation:
        detail = ", ".join(filter(None, [f"as {invitation.get_role_display()}", invitation.note]))
        activity.record(by, action, invitation, organisation, detail)
    elif operator := invitation.made_by or User.objects.filter(is_superuser=True).first():
        activity.record(by, action, invitation, operator.owner, invitation.note)
