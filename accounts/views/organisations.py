from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import access, activity, memberships, owners
from accounts.forms import MemberForm, OrganisationForm
from accounts.models import Role, User
from accounts.views import frame
from rollyard import HubError

EVENTS_A_PAGE = 50


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def organisation_list(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = OrganisationForm(frame.posted(request))
    if form.is_valid():
        try:
            return redirect(owners.found_organisation(user, form.cleaned_data["name"]))
        except HubError as error:
            form.add_error("name", str(frame.mendable(error)))
    context = {"form": form, "memberships": memberships.of_user(user).exclude(owner=user.owner)}
    return render(request, "accounts/organisations.html", context)


@require_safe
@login_required
def member_list(request: HttpRequest, owner: str) -> HttpResponse:
    found = owners.find(request.user, owner)
    if not found.is_organisation:
        return redirect(found)
    shown = {"form": MemberForm(), "members": memberships.of_owner(found), "roles": Role.labels}
    return render(request, "accounts/members.html", frame.context(request, found) | shown)


@require_POST
@login_required
def set_role(request: HttpRequest, owner: str) -> HttpResponse:
    user, found = cast(User, request.user), owners.find(request.user, owner)
    access.require_role(user, found, Role.OWNER)
    form = MemberForm(request.POST)
    with frame.refusals_as_messages(request):
        if not form.is_valid():
            raise HubError(422, "invalid", "Give a user's name and a role.")
        member = memberships.set_role(user, found, **form.cleaned_data)
        messages.success(request, f"{member.user} has the role of {member.get_role_display()}.")
    return redirect(found)


@require_POST
@login_required
def remove_member(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user, found = cast(User, request.user), owners.find(request.user, owner)
    with frame.refusals_as_messages(request):
        memberships.remove(user, found, name)
        messages.success(request, f"{name} is no longer a member of {found}.")
        if name == user.username:
            return redirect("organisations")
    return redirect(found)


@require_safe
@login_required
def activity_log(request: HttpRequest, owner: str) -> HttpResponse:
    found = owners.find(request.user, owner)
    pages = Paginator(activity.log(request.user, found), EVENTS_A_PAGE)
    shown = {"page": pages.get_page(request.GET.get("page"))}
    return render(request, "accounts/activity.html", frame.context(request, found) | shown)
