"""Making invitations: into an organisation where the route names one, else into the hub."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import addresses, invitations, owners
from accounts.forms import InvitationForm, MemberInvitationForm
from accounts.models import Invitation, User
from accounts.views import frame


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def invitation_list(request: HttpRequest, owner: str = "") -> HttpResponse:
    user = cast(User, request.user)
    organisation = owners.find(user, owner) if owner else None
    pending = invitations.pending(user, organisation)
    blank = MemberInvitationForm if organisation else InvitationForm
    form, link = blank(frame.posted(request)), ""
    if form.is_valid():
        _, path = invitations.make(user, organisation, **form.cleaned_data)
        form, link = blank(), addresses.hub_url(request) + path
    shown = {"form": form, "link": link, "invitations": pending}
    shown["admits_newcomers"] = Invitation(made_by=user).admits_newcomers
    context = frame.context(request, organisation or user.owner) | shown
    return render(request, "accounts/invitations.html", context)


@require_POST
@login_required
def revoke(request: HttpRequest, id: int, owner: str = "") -> HttpResponse:
    user = cast(User, request.user)
    invitations.revoke(user, owners.find(user, owner) if owner else None, id)
    return redirect("invitations", owner) if owner else redirect("hub-invitations")
