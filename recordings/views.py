from typing import Any
from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from episodes.models import Episode
from recordings import api, outcomes, storing
from recordings.models import Recording
from recordings.viewing import pages

PAGE_SIZE = 50


class Place(forms.Form):
    sequence = forms.IntegerField(min_value=0, required=False)
    at = forms.IntegerField(min_value=0, required=False)


@require_safe
@login_required
def recording_list(request: HttpRequest) -> HttpResponse:
    episodes = Prefetch("episode", Episode.objects.for_display().with_quarantine())
    found = Recording.objects.visible_to(request.user).with_parts().prefetch_related(episodes)
    page = Paginator(found.order_by("-created_at", "-id"), PAGE_SIZE)
    return render(request, "recordings/list.html", {"page": page.get_page(request.GET.get("page"))})


@require_safe
@login_required
def recording(request: HttpRequest, id: UUID) -> HttpResponse:
    shown = token_view(request, api.find(request.user, id))
    return render(request, "recordings/recording.html", shown)


def token_view(request: HttpRequest, recording: Recording) -> dict[str, Any]:
    """For `recordings/tokens.html`, at the place in the page's address."""
    place = cleaned(Place(request.GET))
    shown = {"recording": recording, "outcome": outcomes.of(request.user, recording.episode)}
    try:
        tree = storing.load(recording)
    except storing.Expired:
        return shown | {"has_expired": True}
    if not tree.nodes:
        return shown
    return shown | {"view": pages.page(recording, tree, place["sequence"] or 0, place["at"] or 0)}
