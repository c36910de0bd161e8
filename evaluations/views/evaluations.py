from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.models import User
from accounts.parsing import parse
from evaluations import reading, results, steering
from evaluations.leaderboards.boards import Board
from evaluations.models import Evaluation
from evaluations.queries import EvaluationQuery, TrialQuery

PAGE_SIZE = 50
# Each poll adds up every episode so far, so a long evaluation's page asks less often.
EPISODES_A_SECOND = 2000


@require_safe
def evaluation_list(request: HttpRequest) -> HttpResponse:
    wanted = parse(EvaluationQuery, request.GET)
    page = _page(request, reading.matching(request.user, **wanted).order_by("-created_at"))
    summaries = reading.final_summaries(page)
    rows = [(each, summaries.get(each)) for each in page]
    context = {"page": page, "rows": rows, "wanted": wanted, "statuses": Evaluation.Status.values}
    return render(request, "evaluations/list.html", context)


@require_safe
@never_cache
def evaluation(request: HttpRequest, id: UUID) -> HttpResponse:
    found = reading.find(request.user, id)
    summary = results.summarise(found)
    context = {
        "evaluation": found,
        "benchmark": found.benchmark,
        "summary": summary,
        "reason": reading.reason(request.user, found),
        "warnings": reading.caveats(found, summary),
        "played": found.played,
        "delay": reading.delay(found),
        "poll_seconds": 1 + summary.episodes // EPISODES_A_SECOND,
        "ranked_instead": _ranked_instead(request, found),
        "may_cancel": steering.may_cancel(request.user, found),
        "may_resume": request.user.pk == found.created_by_id,
    }
    is_poll = request.headers.get("HX-Request")
    return render(request, f"evaluations/{'standing' if is_poll else 'evaluation'}.html", context)


@require_safe
def episodes(request: HttpRequest, id: UUID) -> HttpResponse:
    found, wanted = reading.find(request.user, id), parse(TrialQuery, request.GET)
    trials = reading.trials(found, **wanted)
    page = _page(request, reading.open_to(request.user, trials).order_by("index", "rollout"))
    outcome = wanted.get("outcome", "")
    context = {
        "evaluation": found,
        "benchmark": found.benchmark,
        "page": page,
        "hidden": trials.count() - page.paginator.count,
        "wanted": wanted,
        "outcomes": {"": "Any", outcome: outcome or "Any", **results.OUTCOMES},
    }
    return render(request, "evaluations/episodes.html", context)


@require_POST
@login_required
def cancel(request: HttpRequest, id: UUID) -> HttpResponse:
    steering.cancel(cast(User, request.user), found := reading.find(request.user, id))
    return redirect(found)


@require_POST
@login_required
def resume(request: HttpRequest, id: UUID) -> HttpResponse:
    steering.resume(cast(User, request.user), found := reading.find(request.user, id))
    return redirect(found)


def _ranked_instead(request: HttpRequest, found: Evaluation) -> Evaluation | None:
    ranked = Board(request.user, found.benchmark).counted.get(str(found.model), found)
    is_rerun = (ranked.served_as, ranked.private) == (found.served_as, found.private)
    return ranked if is_rerun and ranked != found else None


def _page(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
