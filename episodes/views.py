from typing import Any
from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from episodes import listing, trajectories
from episodes.filters import EpisodeFilter
from episodes.forms import ListQuery, TrajectoryQuery
from episodes.models import Episode


@require_safe
@login_required
def episode_list(request: HttpRequest) -> HttpResponse:
    visible = Episode.objects.visible_to(request.user)
    after_id = _parse(ListQuery(request.GET))["after"]
    after = get_object_or_404(visible, id=after_id) if after_id else None
    chosen = EpisodeFilter(request.GET, visible)
    page = listing.newest(chosen.qs if chosen.is_valid() else visible.none(), after)
    context = {"form": chosen.form, "page": page, "after": after}
    return render(request, "episodes/list.html", context)


@require_safe
@login_required
def episode(request: HttpRequest, id: UUID) -> HttpResponse:
    start = _parse(TrajectoryQuery(request.GET))["start"] or 0
    record = get_object_or_404(Episode.objects.visible_to(request.user).for_display(), id=id)
    page = trajectories.page(record, getattr(record, "steps_so_far", record.step_count), start)
    return render(request, "episodes/episode.html", {"episode": record, "page": page})


def _parse(query: forms.Form) -> dict[str, Any]:
    if not query.is_valid():
        raise BadRequest(f"`{next(iter(query.errors))}` is not valid.")
    return query.cleaned_data
