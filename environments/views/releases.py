"""The pages of a release and its build."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from environments.models import Release
from environments.views.frame import release_or_404
from jobs import lifecycle
from jobs.api import LogQuery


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


def _own_release(request: HttpRequest, owner: str, name: str, version: str) -> Release:
    found = release_or_404(request, owner, name, version)
    if not found.environment.is_writable_by(request.user):
        raise Http404
    return found


def _build(release: Release, after: int) -> dict[str, Any]:
    # The release was read first, so one that has ended never comes with less than its whole log.
    log, cursor = release.job.log_after(after)
    return {"release": release, "job": release.job, "log": log, "cursor": cursor}
