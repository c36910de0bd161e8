"""Following an invitation's link."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts import invitations, keys, signups
from accounts.models import User


@never_cache
@require_safe
def open_link(request: HttpRequest, key: str) -> HttpResponse:
    """It uses nothing up, since chat programs open links to make previews."""
    if not (invitation := invitations.find(keys.digest(key))):
        return _gone(request)
    signups.hold(request, invitation)
    is_newcomer = request.user.is_anonymous and invitation.admits_newcomers
    return redirect("account_signup" if is_newcomer else "invitation")


@never_cache
@require_safe
@login_required
def invitation(request: HttpRequest) -> HttpResponse:
    if not signups.came_by_link(request):  # Or has accepted already, by signing up on the way.
        return redirect("home")
    if not (held := signups.held(request)):
        return _gone(request)
    context = {"invitation": held, "adds": invitations.adds_to(held, cast(User, request.user))}
    return render(request, "accounts/invitation.html", context)


@require_POST
@login_required
def accept(request: HttpRequest, id: int) -> HttpResponse:
    user, held = cast(User, request.user), signups.held(request)
    if not held or held.id != id:  # Another link may have been opened since the page was.
        return _gone(request)
    if not (held.organisation and invitations.adds_to(held, user)):
        return redirect("invitation")
    signups.accept(request, held, user)
    return redirect(held.organisation)


def _gone(request: HttpRequest) -> HttpResponse:
    return render(request, "refused.html", {"problem": invitations.gone()}, status=404)
