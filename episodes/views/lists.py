from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from environments.models import Environment
from environments.views import frame
from episodes.exports import commands
from episodes.finding import search
from episodes.finding.selections import Found, Position
from episodes.models import Quarantine
from episodes.quarantine import counts
from episodes.showing import listing
from episodes.showing.filters import EpisodeFilter
from episodes.views import charts

# How many of the newest episodes the figures count. Texts and flags are checked one by one.
COUNTED, COUNTED_ONE_BY_ONE = 1000, 200
# The filters that are folded away until one is used.
FURTHER = (
    *("variant", "split", "index", "model", "player"),
    *("group", "custom", "quarantine", "reward", "reward_below"),
)
SUGGESTIONS = 200


@require_safe
@vary_on_headers("HX-Request")
def episode_list(request: HttpRequest) -> HttpResponse:
    if tidier := _without_blanks(request):
        return tidier
    names = Environment.objects.visible_to(request.user).values_list("owner__name", "name")
    suggested = sorted(map("/".join, names.order_by("-created_at")[:SUGGESTIONS]))
    shown = _listed(request, request.GET) | {"environments": suggested}
    return render(request, "episodes/list.html", shown)


@require_safe
@vary_on_headers("HX-Request")
def environment_episodes(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    """Of every release, unless `?version=` names one."""
    if tidier := _without_blanks(request):
        return tidier
    release = frame.release_or_404(request, owner, name)
    query = request.GET.copy()
    query["environment"] = str(release.environment)
    releases = release.environment.releases.visible_to(request.user).filter(status="ready")
    choices = {
        "versions": releases.values_list("version", flat=True),
        "splits": sorted({split.name for variant in release.variants for split in variant.splits}),
    }
    shown = frame.context(request, release, "episodes") | _listed(request, query) | choices
    return render(request, "episodes/tab.html", shown)


def _listed(request: HttpRequest, query: QueryDict) -> dict[str, Any]:
    form = EpisodeFilter(query)
    shown = {
        "form": form,
        "is_filtered": any(name in request.GET for name in form.fields),
        "is_unfolded": any(name in query for name in FURTHER),
    }
    if not form.is_valid():
        return shown
    selection = form.selection(request.user)
    filters = {name: query[name] for name in form.fields if name in query}
    shown |= {"export": commands.for_filters(filters)}
    if "after" in query:
        return shown | {"page": listing.page(selection, _position(query["after"]))}
    is_one_by_one = selection.text or selection.quarantined
    found = search.newest(selection, COUNTED_ONE_BY_ONE if is_one_by_one else COUNTED)
    page = listing.first_page(selection, found)
    shown |= {"page": page, "chart": charts.chart(found, request.GET)}
    return shown | {"quarantine": _quarantine(found)}


def _quarantine(found: Found) -> dict[str, Any]:
    counted = counts.of_matches(found.matches)
    return {
        "reasons": [(why, counted[why]) for why in Quarantine if counted[why]],
        "total": sum(counted.values()),
        "among": len(found.matches),
        "is_sample": found.reached is not None,
    }


def _position(text: Any) -> Position:
    try:
        return Position.parse(text)
    except ValueError:
        raise BadRequest("`after` is not valid.") from None


def _without_blanks(request: HttpRequest) -> HttpResponse | None:
    """A form sends its empty fields too, which make an address that nobody would share."""
    query = request.GET.copy()
    for name in [name for name, value in request.GET.items() if not value]:
        del query[name]
    if query == request.GET:
        return None
    return redirect(f"{request.path}?{query.urlencode()}".removesuffix("?"))
