from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from episodes import trajectories
from episodes.models import Episode
from episodes.views.queries import parse


class TrajectoryQuery(forms.Form):
    start = forms.IntegerField(min_value=0, max_value=2**31 - 1, required=False)


@require_safe
@login_required
def episode(request: HttpRequest, id: UUID) -> HttpResponse:
    start = parse(TrajectoryQuery(request.GET))["start"] or 0
    record = get_object_or_404(Episode.objects.visible_to(request.user).for_display(), id=id)
    page = trajectories.page(record, getattr(record, "steps_so_far", record.step_count), start)
    return render(request, "episodes/episode.html", {"episode": record, "page": page})
