"""The pages that join several parts."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from environments import catalogue, lookup, snippets
from environments.models import Release
from environments.views.frame import release_or_404
from episodes import listing
from episodes.models import Episode
from hub import context
from rollyard import HubError

ENVIRONMENTS_A_PAGE = 60
RECENT_EPISODES = 8


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    pages = Paginator(catalogue.playable(request.user), ENVIRONMENTS_A_PAGE)
    builds = catalogue.unfinished(request.user)
    shown = {
        "page": pages.get_page(request.GET.get("page")),
        "builds": builds,
        "is_building": any(build.status == Release.Status.BUILDING for build in builds),
    }
    return render(request, "hub/home.html", shown)


@require_safe
def environment(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    try:
        variant = lookup.find_variant(release, request.GET.get("variant"))
    except HubError as error:
        raise Http404(error.detail) from None
    found = release.environment
    played = Episode.objects.visible_to(request.user).filter(release__environment=found)
    shown = {
        "environment": found,
        "release": release,
        "variant": variant,
        "releases": found.releases.visible_to(request.user).defer("readme", "variants_data"),
        "snippets": snippets.for_variant(context.hub(request)["hub_url"], release, variant),
        "episodes": listing.newest(played, size=RECENT_EPISODES).episodes,
    }
    return render(request, "hub/environment.html", shown)
