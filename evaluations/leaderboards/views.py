"""A benchmark's pages: its ranking, its tasks, and two models side by side."""

from collections import Counter
from typing import Any, cast
from urllib.parse import urlencode
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts.models import User
from accounts.parsing import cleaned, parse
from environments.browsing.snippets import reference
from environments.models import Release
from environments.views import frame
from evaluations import benchmarks, results
from evaluations.leaderboards import (
    attempts,
    boards,
    cautions,
    comparing,
    difficulty,
    glimpses,
    plots,
    previews,
    reports,
)
from evaluations.leaderboards.forms import (
    BoardQuery,
    ComparisonQuery,
    NewReportSerializer,
    RatesQuery,
)
from evaluations.models import Benchmark
from rollyard import HubError

TASKS_A_PAGE = 50
REPORTS_A_PAGE = 20
BENCHMARKS_OFFERED = 24


@require_safe
def of_environment(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    query, offered = cleaned(BoardQuery(request.GET)), boards.choices(request.user, release)
    if found := boards.choose(request.user, release, offered, query["benchmark"], query["split"]):
        return _ranking(request, found)
    shown = frame.context(request, release, "leaderboard") | {"problem": _why_none(release)}
    return render(request, "leaderboards/none.html", shown)


@require_safe
def benchmark(request: HttpRequest, id: str) -> HttpResponse:
    return _ranking(request, benchmarks.find(request.user, id))


@require_safe
def tasks(request: HttpRequest, id: str) -> HttpResponse:
    board = boards.Board(request.user, benchmarks.find(request.user, id))
    query = cleaned(RatesQuery(request.GET))
    query["model"] = board.full_name(query["model"])
    rates = difficulty.rates(board, query["model"])
    counts = Counter(task.verdict for task in rates)
    shown = _frame(request, board, "tasks") | query
    shown["knows_passes"] = any(task.attempts for task in rates)
    shown["verdicts"] = [(key, label, counts[key]) for key, label in difficulty.VERDICTS.items()]
    chosen = difficulty.arranged(rates, query["verdict"], query["order"])
    shown |= _paged(request, board.benchmark, chosen)
    return render(request, "leaderboards/tasks.html", shown)


@require_safe
def task(request: HttpRequest, id: str, index: int) -> HttpResponse:
    board = boards.Board(request.user, benchmarks.find(request.user, id))
    if index not in board.benchmark.definition.indexes:
        detail = f"This benchmark has no task {index}."
        raise HubError(404, "unknown_task", detail, "Its Tasks page lists those that it has.")
    shown = _frame(request, board, "tasks") | {"index": index}
    shown["attempts"] = attempts.of(request.user, board, index)
    shown["preview"] = previews.of(request.user, board.benchmark, [index]).get(index)
    return render(request, "leaderboards/task.html", shown)


@require_safe
def comparison(request: HttpRequest, id: str) -> HttpResponse:
    board = boards.Board(request.user, benchmarks.find(request.user, id))
    shown, given = _frame(request, board, "compare"), request.GET.dict()
    models = [row.model for row in board.standings]
    sides = "first", "second"
    given |= {side: board.full_name(given.get(side, "")) for side in sides}
    for side in sides:
        spare = (model for model in models if model not in given.values())
        given[side] = given.get(side) or next(spare, "")
    if given["first"] and given["second"]:
        query = cleaned(ComparisonQuery(given))
        found, compared = comparing.compare(board, query["first"], query["second"])
        chosen = [each for each in compared if query["better"] in ("", each.better)]
        models = list(dict.fromkeys([*models, query["first"], query["second"]]))
        shown |= query | {"comparison": found, "models": models}
        shown["outcomes"] = [(*each, found.counts[each[0]]) for each in comparing.OUTCOMES.items()]
        shown |= _paged(request, board.benchmark, chosen)
        shown["rows"] = _with_glimpses(request, board.benchmark, found, shown["rows"])
    return render(request, "leaderboards/comparison.html", shown)


@require_POST
@login_required
def post_report(request: HttpRequest, id: str) -> HttpResponse:
    found = benchmarks.find(request.user, id)
    try:
        reports.post(cast(User, request.user), found, **parse(NewReportSerializer, request.POST))
    except HubError as error:
        return _ranking(request, found, error.status, problem=error, typed=request.POST)
    return redirect(f"{found.get_absolute_url()}#self-reported")


@require_POST
@login_required
def withdraw_report(request: HttpRequest, id: UUID) -> HttpResponse:
    report = reports.withdraw(request.user, id)
    return redirect(f"{report.benchmark.get_absolute_url()}#self-reported")


def _ranking(
    request: HttpRequest, found: Benchmark, status: int = 200, **more: Any
) -> HttpResponse:
    board = boards.Board(request.user, found)
    rows, bounds = board.standings, results.bounds(found)
    linked = [(row, reverse("evaluation-episodes", args=[row.evaluation])) for row in rows]
    shown = _frame(request, board, "ranking") | more
    shown["rows"] = list(zip(rows, plots.spans(rows, bounds), strict=True))
    shown["plot"] = plots.draw(linked, request.GET.get("against", ""))
    shown["page"] = Paginator(reports.of(found), REPORTS_A_PAGE).get_page(request.GET.get("page"))
    shown["bounds"], shown["cautions"] = bounds, cautions.of(rows)
    shown["marks_recorded"] = len({row.record for row in rows}) > 1
    if not rows:
        others = boards.complete(request.user).exclude(benchmark=found.id)
        elsewhere = others.filter(benchmark__release__environment=found.release.environment)
        shown["elsewhere"] = elsewhere.order_by("-created_at").first()
    return render(request, "leaderboards/ranking.html", shown, status=status)


def _frame(request: HttpRequest, board: boards.Board, view: str) -> dict[str, Any]:
    found, release = board.benchmark, board.benchmark.release
    offered = boards.choices(request.user, release)[:BENCHMARKS_OFFERED]
    if all(each.id != found.id for each, _ in offered):
        offered.append((found, len(board.counted)))
    place = {"variant": found.definition.variant, "split": found.definition.split}
    return frame.context(request, release, "leaderboard") | {
        "board": board,
        "benchmark": found,
        "offered": offered,
        "view": view,
        "command": f"rollyard eval {reference(release)} --model NAME --benchmark {found.id}",
        "place_query": urlencode({"version": release.version, **place}),
    }


def _paged(request: HttpRequest, found: Benchmark, tasks: list[Any]) -> dict[str, Any]:
    page = Paginator(tasks, TASKS_A_PAGE).get_page(request.GET.get("page"))
    lines = previews.of(request.user, found, (each.index for each in page))
    return {"page": page, "rows": [(each, lines.get(each.index)) for each in page]}


def _with_glimpses(
    request: HttpRequest, found: Benchmark, pair: comparing.ModelComparison, rows: list[Any]
) -> list[tuple[Any, ...]]:
    """Of several rollouts, no one episode stands for its task's score."""
    sides = pair.first.evaluation, pair.second.evaluation
    indexes = [task.index for task, _ in rows] if found.definition.rollouts == 1 else []
    seen = glimpses.of(request.user, sides, indexes)
    return [(task, line, *(seen.get((side, task.index)) for side in sides)) for task, line in rows]


def _why_none(release: Release) -> HubError | None:
    try:
        benchmarks.choose(release, benchmarks.Choices())
    except HubError as error:
        return error
    return None
