import functools
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts.parsing import cleaned
from charts.spans import Span
from episodes.models import Episode
from training.curriculum import rights
from training.curriculum.documents import MOST_NAMED
from training.curriculum.models import Batch, Curriculum
from training.curriculum.pages import curves, heatmaps, picks, queries, standing

Context = dict[str, Any]

PAGE_SIZE, ENVIRONMENTS_A_PAGE, TASKS_A_PAGE = 50, 30, 128
LATEST_SCREENINGS = 20
FIRST_LINES = """from rollyard import Client

curriculum = Client().curriculum("{id}")
batch = curriculum.batch(0)
"""
HOSTED_LINE = "group = curriculum.start_group(batch.tasks[0], size=8)  # It reports itself."
OUTSIDE_LINE = "curriculum.report(batch.step, {task.id: play(task) for task in batch.tasks})"


def _tab(contents: Callable[[HttpRequest, Curriculum], Context]) -> Callable[..., HttpResponse]:
    """A view with the template of the same name. Until the first batch, all show the same."""

    @require_safe
    @login_required
    @never_cache
    @functools.wraps(contents)
    def view(request: HttpRequest, id: UUID) -> HttpResponse:
        found, name = rights.find(request.user, id), contents.__name__
        if request.headers.get("HX-Request"):
            return _stage(request, found)
        if not found.steps:
            return _unstarted(request, found) if name == "overview" else redirect(found)
        context = contents(request, found) | {"curriculum": found, "tab": name}
        return render(request, f"curricula/{name}.html", context)

    return view


@require_safe
@login_required
def curriculum_list(request: HttpRequest) -> HttpResponse:
    newest = Batch.objects.filter(curriculum=OuterRef("id")).order_by("-step")[:1]
    visible = Curriculum.objects.visible_to(request.user).select_related("owner", "job")
    listed = visible.annotate(last_batch_at=Subquery(newest.values("created_at")))
    page = _page(request, listed.order_by("-created_at"))
    return render(request, "curricula/list.html", {"page": page})


@_tab
def overview(request: HttpRequest, curriculum: Curriculum) -> Context:
    query = cleaned(queries.OverviewQuery(request.GET))
    span = Span.within(curriculum.steps, query["first"], query["last"])
    show, sort = query["show"] or "chosen", query["sort"] or "-chosen"
    page = _page(request, heatmaps.sources(curriculum, sort, query["q"]), ENVIRONMENTS_A_PAGE)
    phases = list(curriculum.phases.all())
    return {
        "query": query | {"show": show, "sort": sort},
        "span": span,
        "charts": curves.of_steps(curriculum, span),
        "marks": curves.marks(phases, span),
        "stages": standing.stages(curriculum, phases),
        "relaxations": standing.relaxations(curriculum, span),
        "page": page,
        "shown": heatmaps.SHOWN,
        "map": heatmaps.heat_map(curriculum, page, span, heatmaps.SHOWN[show]),
    }


@_tab
def batch(request: HttpRequest, curriculum: Curriculum) -> Context:
    query = cleaned(queries.StepQuery(request.GET))
    found = _batch(curriculum, query["step"])
    tasks = enumerate(found.document.tasks)
    places = [place for place, task in tasks if query["reason"] in ("", task.reason)]
    page = _page(request, places, TASKS_A_PAGE)
    rows = picks.of_batch(request.user, found, page)
    return {
        "batch": found,
        "reason": query["reason"],
        "reasons": picks.reasons(found),
        "page": page,
        "rows": rows,
        "figures": picks.figure_columns(rows),
    }


@_tab
def groups(request: HttpRequest, curriculum: Curriculum) -> Context:
    query = cleaned(queries.GroupsQuery(request.GET))
    page = _page(request, picks.matching(curriculum, **query))
    return {
        "query": query,
        "is_filtered": any(value not in ("", None) for value in query.values()),
        "kinds": queries.ONLY,
        "page": page,
        "rows": picks.of_results(request.user, curriculum, list(page)),
    }


@_tab
def left_out(request: HttpRequest, curriculum: Curriculum) -> Context:
    found = _batch(curriculum, cleaned(queries.StepQuery(request.GET))["step"])
    page = _page(request, curriculum.blocks.order_by("-id"))
    proofs = Episode.objects.visible_to(request.user).filter(id__in=[b.episode_id for b in page])
    outcomes = curriculum.screenings.values_list("outcome")
    return {
        "batch": found,
        "exclusions": [each for each in found.document.left_out if each.reason != "blocked"],
        "screened": outcomes.annotate(Count("id")).order_by("outcome"),
        "screenings": curriculum.screenings.order_by("-id")[:LATEST_SCREENINGS],
        "most_named": MOST_NAMED,
        "page": page,
        "proofs": set(proofs.values_list("id", flat=True)),
    }


def _stage(request: HttpRequest, curriculum: Curriculum) -> HttpResponse:
    if curriculum.status != Curriculum.Status.PREPARING:
        return HttpResponseClientRefresh()
    return render(request, "curricula/preparing.html", {"curriculum": curriculum})


def _unstarted(request: HttpRequest, curriculum: Curriculum) -> HttpResponse:
    last_line = HOSTED_LINE if curriculum.is_hosted else OUTSIDE_LINE
    context = {
        "curriculum": curriculum,
        "stages": standing.stages(curriculum, list(curriculum.phases.all())),
        "code": FIRST_LINES.format(id=curriculum.id) + last_line,
    }
    return render(request, "curricula/unstarted.html", context)


def _batch(curriculum: Curriculum, step: int | None) -> Batch:
    """The latest stands in for one that is yet to come."""
    return curriculum.batches.get(step=Span.within(curriculum.steps, None, step).last)


def _page(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
