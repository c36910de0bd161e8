"""The tabs of what an agent is given: tasks and tools."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from environments import flagged, lookup
from environments.browsing import grids, listings
from environments.browsing.queries import TasksQuery
from environments.models import Release
from environments.variants import Split, Variant
from environments.views import frame
from rollyard import HubError

TASKS_A_PAGE = 50


@require_safe
def tasks(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    query = cleaned(TasksQuery(request.GET))
    variant = lookup.find_variant(release, query["variant"])
    shown = frame.context(request, release, "tasks") | {"variant": variant}
    if variant.splits:
        split = listings.find_split(release, variant, query["split"])
        shown |= _split(request, release, variant, split, query["index"] or 0)
    return render(request, "environments/tasks.html", shown)


@require_safe
def tools(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    variant = lookup.find_variant(release, request.GET.get("variant"))
    shown = frame.context(request, release, "tools") | {"variant": variant}
    return render(request, "environments/tools_tab.html", shown)


def _split(
    request: HttpRequest, release: Release, variant: Variant, split: Split, index: int
) -> dict[str, Any]:
    place = {"version": release.version, "variant": variant.name, "split": split.name}
    shown = {"split": split, "place": place, "place_query": urlencode(place)}
    shown["flagged"] = set(flagged.indexes(release, variant.name, split.name))
    if listings.is_withheld(request.user, release, split):
        return shown | {"is_withheld": True}
    if not (split.browsable and (split.listed or 0 <= index < split.browsable)):
        return shown
    try:
        start, problem = lookup.find_index(split, index), None
    except HubError as error:
        start, problem = 0, error
    page = listings.page(request.user, release, variant, split, start, TASKS_A_PAGE)
    return shown | {"grid": grids.lay_out(page), "problem": problem, **_pager(split, start)}


def _pager(split: Split, start: int) -> dict[str, Any]:
    stop = min(start + TASKS_A_PAGE, split.browsable)
    return {
        "start": start,
        "end": stop - 1,
        "previous": max(0, start - TASKS_A_PAGE),
        "next": stop if stop < split.browsable else None,
        "last": (split.browsable - 1) // TASKS_A_PAGE * TASKS_A_PAGE,
    }
