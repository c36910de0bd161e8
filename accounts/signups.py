"""Who may become a user: anyone on an open hub, and otherwise an invitation's guest."""

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest

from accounts import activity, invitations, owners
from accounts.models import Invitation, User
from rollyard import HubError

_SESSION_KEY = "invitation"


def hold(request: HttpRequest, invitation: Invitation) -> None:
    """Keep an invitation while its guest signs up or logs in, here or at a provider."""
    request.session[_SESSION_KEY] = invitation.digest


def came_by_link(request: HttpRequest) -> bool:
    return _SESSION_KEY in request.session


def held(request: HttpRequest) -> Invitation | None:
    digest = request.session.get(_SESSION_KEY)
    return invitations.find(digest) if digest else None


def is_open(request: HttpRequest) -> bool:
    return settings.SIGNUP_IS_OPEN or _admits(held(request))


@transaction.atomic
def admit(request: HttpRequest, user: User, *, vouched_for: bool = False) -> None:
    """Save a new user and use up their invitation, or do neither."""
    invitation = held(request)
    if not (settings.SIGNUP_IS_OPEN or vouched_for or _admits(invitation)):
        raise closed()
    owners.claim(user)
    activity.record(user, "joined", "the hub", user.owner)
    if invitation:
        accept(request, invitation, user)


def accept(request: HttpRequest, invitation: Invitation, user: User) -> None:
    invitations.accept(invitation, user)
    del request.session[_SESSION_KEY]
    messages.success(request, f"You have joined {invitation.organisation or 'this hub'}.")


def closed() -> HubError:
    hint = "Ask its operator for an invitation."
    return HubError(403, "signup_closed", "Sign-up is closed on this hub.", hint)


def _admits(invitation: Invitation | None) -> bool:
    return invitation is not None and invitation.admits_newcomers
