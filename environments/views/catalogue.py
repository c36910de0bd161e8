"""The catalogue, as the home page shows it."""

from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, QueryDict

from environments.browsing import catalogue, queries
from environments.browsing.catalogue import Choice, Search
from environments.models import Release

ENVIRONMENTS_A_PAGE = 30


class Link(NamedTuple):
    choice: Choice
    query: str


def listing(request: HttpRequest) -> dict[str, Any]:
    search, sort = queries.search(request.GET), request.GET.get("sort", "")
    found = catalogue.find(request.user, search, sort)
    page = Paginator(found.ids, ENVIRONMENTS_A_PAGE).get_page(request.GET.get("page"))
    is_narrowed = search != Search()
    builds = [] if is_narrowed else catalogue.unfinished(request.user)
    return {
        "search": search,
        "sort": sort,
        "is_narrowed": is_narrowed,
        "page": page,
        "environments": catalogue.load(list(page)),
        "facets": _links(request.GET, found.facets),
        "builds": builds,
        "is_building": any(build.status == Release.Status.BUILDING for build in builds),
    }


def _links(query: QueryDict, facets: dict[str, list[Choice]]) -> dict[str, Any]:
    return {
        name.replace("_", " "): [
            Link(each, _toggled(query, name, each, choices)) for each in choices
        ]
        for name, choices in facets.items()
        if choices
    }


def _toggled(query: QueryDict, name: str, choice: Choice, among: list[Choice]) -> str:
    """Tags add up. Any other filter has one value."""
    kept = [other.value for other in among if name == "tag" and other.chosen and other != choice]
    changed = query.copy()
    changed.setlist("page", [])
    changed.setlist(name, kept if choice.chosen else [*kept, choice.value])
    return changed.urlencode()
