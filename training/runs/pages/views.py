from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts import access
from accounts.models import Role
from accounts.parsing import cleaned
from charts.spans import Span
from training.curriculum.pages.queries import SpanQuery
from training.runs import evaluating, rights, summaries
from training.runs.models import Run, Schedule
from training.runs.pages import curves, groups
from training.runs.queue import census

PAGE_SIZE = 50
# Each poll reads every step so far, so a long run's page asks less often.
STEPS_A_SECOND = 1000


@require_safe
@login_required
@never_cache
def run_list(request: HttpRequest) -> HttpResponse:
    visible = Run.objects.visible_to(request.user).for_display().order_by("-created_at")
    page = Paginator(visible, PAGE_SIZE).get_page(request.GET.get("page"))
    schedules = Schedule.objects.visible_to(request.user).select_related("owner")
    context = {
        "page": page,
        "runs": [summaries.of_run(run) for run in page],
        "devices": list(census.devices()),
        "schedules": schedules.order_by("created_at"),
        "writable": set(access.owners(request.user, Role.WRITER).values_list("owner", flat=True)),
    }
    return render(request, "training/list.html", context)


@require_safe
@login_required
@never_cache
def run(request: HttpRequest, id: UUID) -> HttpResponse:
    found, is_poll = rights.find(request.user, id), request.headers.get("HX-Request")
    if is_poll and not found.job.is_open:
        return HttpResponseClientRefresh()
    summary, scores = summaries.whole(found), evaluating.scores(found.held_out.all())
    context: dict[str, Any] = {
        "run": found,
        "summary": summary,
        "scores": scores[::-1],
        "benchmarks": found.benchmarks.visible_to(request.user).order_by("id"),
        "checkpoints": found.checkpoints.select_related("model__owner").reverse(),
        "held_out": curves.of_held_out(found, scores),
        "may_steer": access.has_role(request.user, found.owner_id, Role.WRITER),
        "poll_seconds": 2 + summary.steps_done // STEPS_A_SECOND,
    }
    query = cleaned(SpanQuery(request.GET))
    if summary.steps_done:
        span = Span.within(summary.steps_done, query["first"], query["last"])
        context |= {"span": span, "charts": curves.of_steps(found, span)}
    if context["may_steer"]:
        context["log"] = found.job.log_end()
    return render(request, f"training/{'progress' if is_poll else 'run'}.html", context)


@require_safe
@login_required
def step(request: HttpRequest, id: UUID, step: int) -> HttpResponse:
    found = rights.find(request.user, id)
    update = get_object_or_404(found.updates.all(), step=step)
    page = Paginator(update.groups, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "run": found,
        "step": step,
        "has_next": step + 1 < found.count_steps(),
        "metrics": summaries.of_step(update).metrics,
        "figures": [(each, each.written(update.metrics[each.above])) for each in curves.OF_STEPS],
        "page": page,
        "rows": groups.rows(request.user, list(page)),
    }
    return render(request, "training/step.html", context)
