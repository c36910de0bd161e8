"""The pages that publish a release and follow its build."""

from typing import Any, cast

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.models import User
from environments import lookup, publishing
from environments.forms import PublishForm
from environments.lookup import Reference
from environments.models import Release
from jobs import lifecycle
from jobs.api import LogQuery
from rollyard import HubError


@login_required
def publish(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"largest": settings.LARGEST_UPLOAD_BYTES}
    if request.method != "POST":
        return render(request, "environments/publish.html", context)
    in_place = "HX-Request" in request.headers
    try:
        address = _publish(request).get_absolute_url()
    except HubError as error:
        template = "parts/problem.html" if in_place else "environments/publish.html"
        return render(request, template, context | {"problem": error})
    return HttpResponseClientRedirect(address) if in_place else redirect(address)


@require_safe
def release(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = release_or_404(request, owner, name, version)
    is_writer = found.environment.is_writable_by(request.user)
    context = _build(found, 0) if is_writer else {"release": found}
    return render(request, "environments/release.html", context)


@require_safe
def build_log(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = _own_release(request, owner, name, version)
    query = LogQuery(data=request.GET)
    if not query.is_valid():
        raise BadRequest("`after` must be a cursor of the log.")
    context = _build(found, query.validated_data["after"])
    return render(request, "environments/build_update.html", context)


@require_POST
def cancel_build(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = _own_release(request, owner, name, version)
    lifecycle.cancel(found.job)
    return redirect(found)


def release_or_404(request: HttpRequest, owner: str, name: str, version: str) -> Release:
    try:
        return lookup.find_release(request.user, Reference.parse(f"{owner}/{name}@{version}"))
    except HubError as error:
        raise Http404(error.detail) from None


def _own_release(request: HttpRequest, owner: str, name: str, version: str) -> Release:
    found = release_or_404(request, owner, name, version)
    if not found.environment.is_writable_by(request.user):
        raise Http404
    return found


def _publish(request: HttpRequest) -> Release:
    form = PublishForm(request.POST, request.FILES)
    if not form.is_valid():
        complaints = (str(message) for field in form.errors.values() for message in field)
        raise HubError(422, "invalid", " ".join(complaints))
    fields = form.cleaned_data
    return publishing.publish(cast(User, request.user), fields.pop("file"), **fields)


def _build(release: Release, after: int) -> dict[str, Any]:
    # The release was read first, so one that has ended never comes with less than its whole log.
    log, cursor = release.job.log_after(after)
    return {"release": release, "job": release.job, "log": log, "cursor": cursor}
