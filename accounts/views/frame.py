"""What the pages of an account and of an organisation share."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.http import HttpRequest

from accounts import access
from accounts.models import Owner, Role
from rollyard import HubError


def context(request: HttpRequest, owner: Owner) -> dict[str, Any]:
    """For templates/accounts/frame.html, which shows the tabs that the user may open."""
    return {
        "owner": owner,
        "writes": access.has_role(request.user, owner.id, Role.WRITER),
        "owns": access.has_role(request.user, owner.id, Role.OWNER),
    }


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def mendable(error: HubError) -> HubError:
    """A mistake that the user can put right, as its form's `problem`. Any other is raised."""
    if error.status not in (409, 422):
        raise error
    return error


@contextlib.contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button that has no page of its own, and so redirects."""
    try:
        yield
    except HubError as error:
        messages.error(request, str(mendable(error)))
