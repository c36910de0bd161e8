from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from episodes import listing
from episodes.filters import EpisodeFilter
from episodes.models import Episode
from episodes.views.queries import parse


class ListQuery(forms.Form):
    after = forms.UUIDField(required=False)


@require_safe
@login_required
def episode_list(request: HttpRequest) -> HttpResponse:
    visible = Episode.objects.visible_to(request.user)
    after_id = parse(ListQuery(request.GET))["after"]
    after = get_object_or_404(visible, id=after_id) if after_id else None
    chosen = EpisodeFilter(request.GET, visible)
    page = listing.newest(chosen.qs if chosen.is_valid() else visible.none(), after)
    context = {"form": chosen.form, "page": page, "after": after}
    return render(request, "episodes/list.html", context)
