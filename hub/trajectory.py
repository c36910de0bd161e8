"""An episode's page, which has its steps from one part and its tokens from another."""

from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from episodes.models import Episode
from episodes.showing import trajectories
from episodes.views import trajectories as pages
from recordings import views
from recordings.models import Recording, RecordingQuerySet


class Chosen(forms.Form):
    recording = forms.UUIDField(required=False)


@require_safe
def steps(request: HttpRequest, id: UUID) -> HttpResponse:
    episode = trajectories.find(request.user, id)
    shown = pages.whole(request, episode) | {"is_recorded": _recordings(request, episode).exists()}
    return render(request, "episodes/episode.html", shown)


@require_safe
@login_required
def tokens(request: HttpRequest, id: UUID) -> HttpResponse:
    episode = trajectories.find(request.user, id)
    every = _recordings(request, episode).order_by("created_at")
    wanted = cleaned(Chosen(request.GET))["recording"]
    if not (recording := (every.filter(id=wanted) if wanted else every).with_parts().first()):
        raise Http404
    shown = pages.summary(request, episode) | views.token_view(request, recording)
    return render(request, "recordings/episode.html", shown | {"recordings": every})


def _recordings(request: HttpRequest, episode: Episode) -> RecordingQuerySet:
    return Recording.objects.visible_to(request.user).filter(episode=episode)
