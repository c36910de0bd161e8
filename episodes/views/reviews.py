"""The review queue. Where a reviewer stands in it is in the address, so it needs no state."""

import re
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import access
from accounts.models import Role, User
from accounts.parsing import cleaned, parse
from environments.models import Release
from environments.views import frame
from episodes.api.reviews import ReviewSerializer
from episodes.models import Episode, Review
from episodes.quarantine import queue, requests, reviews, tallies
from episodes.showing import trajectories
from episodes.views import trajectories as episode_page
from rollyard import HubError

ROWS_A_PAGE = 50
MOST_SKIPPED = 200


class Visit(forms.Form):
    skipped = forms.RegexField(re.compile(r"\A[0-9a-f]{8}(-[0-9a-f]{8})*\Z"), required=False)
    previous = forms.UUIDField(required=False)


@require_safe
@login_required
def summary(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = _writable(request, frame.release_or_404(request, owner, name))
    wanted = parse(requests.ReviewQuery, request.GET)
    listed = Paginator(tallies.behind(release, **wanted), ROWS_A_PAGE)
    tasks = release.task_flags.select_related("flagged_by").order_by("-id")
    figures = tallies.summary(release)
    shown = {
        "figures": figures,
        "questions": [
            (key, text, figures["questions"][key]) for key, text in reviews.QUESTIONS.items()
        ],
        "wanted": [(reviews.QUESTIONS.get(key, f"{key}:"), value) for key, value in wanted.items()],
        "page": listed.get_page(request.GET.get("page")),
        "play_command": f"rollyard play {release}",
        "is_waiting": queue.waiting(release).exists(),
        "flagged_episodes": release.episode_flags.values("episode").distinct().count(),
        "task_flags": Paginator(tasks, ROWS_A_PAGE).get_page(request.GET.get("tasks")),
    }
    shown |= frame.context(request, release, "review")
    return render(request, "episodes/quarantine/summary.html", shown)


@require_safe
@never_cache
@login_required
def upcoming(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = _writable(request, frame.release_or_404(request, owner, name))
    return _go_on(request, release, **_visit(request))


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def review(request: HttpRequest, id: UUID) -> HttpResponse:
    record, visit = trajectories.find(request.user, id), _visit(request)
    _writable(request, record.release)
    if record.is_audits:
        return redirect(record)
    if request.method != "POST":
        return _form(request, record, _stored(record))
    given = {key: value for key, value in request.POST.items() if key != "csrfmiddlewaretoken"}
    try:
        reviews.save(cast(User, request.user), record, **parse(requests.NewReview, given))
    except HubError as problem:
        return _form(request, record, given, problem)
    return _go_on(request, record.release, visit["skipped"], record.id)


@require_POST
@login_required
def undo(request: HttpRequest, id: UUID) -> HttpResponse:
    visit = _visit(request)
    reviews.undo(cast(User, request.user), trajectories.find(request.user, id))
    messages.success(request, "The review is undone.")
    return redirect(f"{reverse('review', args=[id])}{_query(**visit)}")


def _writable(request: HttpRequest, release: Release) -> Release:
    access.require_role(request.user, release.environment.owner, Role.WRITER)
    return release


def _visit(request: HttpRequest) -> dict[str, Any]:
    visit = cleaned(Visit(request.GET))
    return visit | {"skipped": re.findall(r"\w+", visit["skipped"])}


def _query(skipped: list[str], previous: UUID | None, **more: str) -> str:
    values = {**more, "skipped": "-".join(skipped[-MOST_SKIPPED:]), "previous": previous}
    return f"?{urlencode({key: value for key, value in values.items() if value})}".rstrip("?")


def _tab(route: str, release: Release) -> str:
    return reverse(route, args=[release.environment.owner.name, release.environment.name])


def _go_on(
    request: HttpRequest, release: Release, skipped: list[str], previous: UUID | None
) -> HttpResponse:
    if ids := queue.upcoming(cast(User, request.user), release, 1, skipped):
        return redirect(f"{reverse('review', args=ids)}{_query(skipped, previous)}")
    but = ", but for those that you skipped" * bool(skipped)
    messages.success(request, f"No episode is left to review{but}.")
    return redirect(f"{_tab('environment-review', release)}{frame.version_query(release)}")


def _stored(record: Episode) -> Mapping[str, Any]:
    """As the form would send it."""
    review = reviews.of(record)
    words = {True: "true", False: "false", None: ""}
    stored = ReviewSerializer(review).data if review else {}
    return {key: words.get(value, value) for key, value in stored.items()}


def _form(
    request: HttpRequest, record: Episode, given: Mapping[str, Any], problem: HubError | None = None
) -> HttpResponse:
    visit, release = _visit(request), record.release
    skipped = [*dict.fromkeys([*visit["skipped"], record.id.hex[-8:]])]
    onward = _query(skipped, record.id, version=release.version)
    shown = episode_page.whole(request, record) | {
        "address": request.path,
        "query": _query(**visit),
        "skip_url": _tab("review-next", release) + onward,
        "previous_url": visit["previous"]
        and reverse("review", args=[visit["previous"]]) + _query(visit["skipped"], None),
        "given": given,
        "blames": Review.Blame.values,
        "questions": [(key, text, given.get(key, "")) for key, text in reviews.QUESTIONS.items()],
        "reviewed": release.reviews.count(),
        "problem": problem,
        "longest_note": requests.LONGEST_NOTE,
    }
    status = problem.status if problem else 200
    return render(request, "episodes/quarantine/review.html", shown, status=status)
