"""The Audit tab, one audit's own page, and the badge for a README."""

from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts import access
from accounts.models import Role, User
from audits import accepting, documents, grouping, starting
from audits.findings import Scope
from audits.models import Audit
from environments import lookup, yanking
from environments.models import Release
from environments.views import frame
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError

AUDITS_A_PAGE = 10
COLOURS = {"clean": "#1f7a3d", "warnings": "#9a6200", "blocked": "#b4231a", "": "#6b7480"}


@require_safe
def tab(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    return _tab(request, frame.release_or_404(request, owner, name))


@require_safe
def audit(request: HttpRequest, id: UUID) -> HttpResponse:
    found = get_object_or_404(Audit.objects.visible_to(request.user), id=id)
    shown = _context(request, found.release, documents.of_audit(request.user, found))
    if shown["is_writer"]:
        shown["log"], _ = found.job.log_after()
    return render(request, "audits/audit.html", shown)


@require_safe
def progress(request: HttpRequest, id: UUID) -> HttpResponse:
    found = get_object_or_404(Audit.objects.visible_to(request.user).for_lists(), id=id)
    if not found.job.is_open:
        return HttpResponseClientRefresh()
    return render(request, "audits/stage.html", {"audit": documents.listed(found, False)})


@require_safe
@cache_control(no_cache=True)  # Or a forge's proxy would go on showing an old verdict.
def badge(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    text = f"{release.verdict} ({release.verdict_basis})" if release.verdict else "none"
    width = round(6.4 * len(text)) + 14
    shown = {"text": text, "colour": COLOURS[release.verdict], "width": width}
    return render(request, "audits/badge.svg", shown, "image/svg+xml")


@require_POST
@login_required
def start(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    starting.start(cast(User, request.user), release, Scope())
    return redirect(release.get_audit_url())


@require_POST
@login_required
def cancel(request: HttpRequest, id: UUID) -> HttpResponse:
    found = get_object_or_404(Audit.objects.visible_to(request.user).for_lists(), id=id)
    access.require_role(request.user, found.job.owner, Role.WRITER)
    lifecycle.cancel(found.job)
    return redirect(found.release.get_audit_url())


@require_POST
@login_required
def accept(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    try:
        accepting.accept(
            cast(User, request.user), release, *_named(request), request.POST.get("reason", "")
        )
    except HubError as error:
        if error.status not in (409, 422):
            raise
        return _tab(request, release, error)
    return redirect(release.get_audit_url())


@require_POST
@login_required
def withdraw(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    accepting.withdraw(cast(User, request.user), release, *_named(request))
    return redirect(release.get_audit_url())


def _named(request: HttpRequest) -> tuple[str, list[str]]:
    """The check, and its variants."""
    if not (variants := request.POST.getlist("variant")):
        raise HubError(422, "invalid", "No variant was chosen.", "Choose at least one.")
    return request.POST.get("check", ""), list(filter(None, variants))


def _tab(request: HttpRequest, release: Release, problem: HubError | None = None) -> HttpResponse:
    shown = _context(request, release, documents.of_release(request.user, release))
    page = Paginator(release.audits.for_lists(), AUDITS_A_PAGE).get_page(request.GET.get("page"))
    address = settings.HUB_URL + release.get_audit_url().partition("?")[0]
    shown |= {
        "page": page,
        "is_audited_fully_now": release.audits.filter(
            depth="full", job__status__in=Job.OPEN
        ).exists(),
        "is_to_mend": shown["is_writer"] and _is_to_mend(release),
        "command": f"rollyard audit {release}" + ("" if shown["is_writer"] else " --last"),
        "markdown": f"[![Audit]({address}badge.svg)]({address})",
        "problem": problem,
        "may_accept": access.has_role(request.user, release.environment.owner_id, Role.OWNER),
        "longest_reason": accepting.LONGEST_REASON,
    }
    return render(request, "audits/tab.html", shown, status=problem.status if problem else 200)


def _is_to_mend(release: Release) -> bool:
    """It has open findings, and no later release may have mended them."""
    has_findings = release.verdict in (Release.Verdict.BLOCKED, Release.Verdict.WARNINGS)
    return has_findings and yanking.newest(release.environment) in (release, None)


def _context(request: HttpRequest, release: Release, report: documents.Outcomes) -> dict[str, Any]:
    named = request.GET.get("variant")
    variant = lookup.find_variant(release, named).name if named else ""
    return frame.context(request, release, "audit") | {
        "report": report,
        "grouped": grouping.by_check(report, variant),
        "variant": variant,
        "has_variants": len(release.variants) > 1,
    }
