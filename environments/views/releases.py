"""The pages of releases: their list, one with its build, and the diff of two."""

from typing import Any, cast

from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from packaging.version import Version

from accounts.models import User
from environments import yanking
from environments.contents import comparing
from environments.lookup import Reference
from environments.models import Release
from environments.views import frame
from jobs import lifecycle
from jobs.api import LogQuery

RELEASES_A_PAGE = 50


@require_safe
def release_list(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    found = frame.release_or_404(request, owner, name)
    releases = found.environment.releases.visible_to(request.user)
    listed = releases.select_related("published_by").defer("readme", "manifest_data")
    shown = frame.context(request, found, "releases") | {
        "page": Paginator(listed, RELEASES_A_PAGE).get_page(request.GET.get("page")),
        **_pair_to_compare(request, found, comparing.predecessor(found)),
    }
    return render(request, "environments/releases.html", shown)


@require_safe
def release(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = frame.release_or_404(request, owner, name, version)
    shown = frame.context(request, found, "releases") | {
        "is_open": found.is_open_to(request.user),
        "predecessor": comparing.predecessor(found),
    }
    if shown["is_writer"]:
        shown |= _build(found, 0)
    return render(request, "environments/release.html", shown)


@require_safe
def diff(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    versions = (request.GET.get(end, "") for end in ("from", "to"))
    before, after = comparing.find_pair(request.user, Reference.parse(f"{owner}/{name}"), *versions)
    shown = frame.context(request, after, "releases") | {
        "comparison": comparing.compare(request.user, before, after),
        "both_ready": before.status == after.status == Release.Status.READY,
        **_pair_to_compare(request, after, before.version),
    }
    return render(request, "environments/diff.html", shown)


@require_POST
def yank(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = frame.release_or_404(request, owner, name, version)
    yanking.yank(cast(User, request.user), found, request.POST.get("reason", ""))
    return redirect(found)


@require_POST
def unyank(request: HttpRequest, owner: str, name: str, version: str) -> HttpResponse:
    found = frame.release_or_404(request, owner, name, version)
    yanking.unyank(cast(User, request.user), found)
    return redirect(found)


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
    found = frame.release_or_404(request, owner, name, version)
    if not found.environment.is_writable_by(request.user):
        raise Http404
    return found


def _build(release: Release, after: int) -> dict[str, Any]:
    # The release was read first, so one that has ended never comes with less than its whole log.
    log, cursor = release.job.log_after(after)
    shown = {"release": release, "job": release.job, "log": log, "cursor": cursor}
    return shown | {"longest_reason": yanking.LONGEST_REASON}


def _pair_to_compare(request: HttpRequest, after: Release, before: str) -> dict[str, Any]:
    visible = after.environment.releases.visible_to(request.user)
    versions = sorted(visible.values_list("version", flat=True), key=Version, reverse=True)
    return {"versions": versions, "before": before}
