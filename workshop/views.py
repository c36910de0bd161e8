"""The list of runs, and the frame of a run's page.

A kind fills it with `templates/workshop/KIND/run.html` and `workshop.KIND.pages.context`.
"""

from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.module_loading import import_string
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import User
from jobs import lifecycle
from rollyard import HubError
from workshop import lookup
from workshop.forms import WishForm
from workshop.models import Run

PAGE_SIZE = 50


@require_safe
@login_required
def run_list(request: HttpRequest) -> HttpResponse:
    runs = lookup.visible(request.user).order_by("-created_at")
    return render(
        request,
        "workshop/list.html",
        {"page": Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page"))},
    )


@require_safe
@login_required
@never_cache
def run(request: HttpRequest, id: UUID) -> HttpResponse:
    found = lookup.find(request.user, id)
    context = {"run": found, "job": found.job, "edition": _edition(found)}
    if request.GET.get("edition") == context["edition"] and request.headers.get("HX-Request"):
        response = render(
            request, [f"workshop/{found.kind}/poll.html", "workshop/stage.html"], context
        )
        response.headers["HX-Retarget"], response.headers["HX-Reselect"] = "#stage", "#stage"
        return response
    context["log"] = found.job.log_end()
    context |= import_string(f"workshop.{found.kind}.pages.context")(found)
    return render(request, f"workshop/{found.kind}/run.html", context)


@require_POST
@login_required
def cancel(request: HttpRequest, id: UUID) -> HttpResponse:
    lifecycle.cancel((found := lookup.find(request.user, id)).job)
    return redirect(found)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def begin(request: HttpRequest, kind: type[WishForm]) -> HttpResponse:
    user, is_sent = cast(User, request.user), request.method == "POST"
    form = kind(request.POST, request.FILES) if is_sent else kind(initial=request.GET.dict())
    context: dict[str, Any] = {"form": form, "has_models": form.offer(user)}
    try:
        if form.is_valid():
            return redirect(form.start(user))
    except HubError as error:
        context["problem"] = error
    status = getattr(context.get("problem"), "status", 422) if is_sent else 200
    return render(request, form.page, context, status=status)


def _edition(run: Run) -> str:
    """While it stays the same a poll replaces only the stage, and so disturbs no reader."""
    counts = run.rounds.aggregate(begun=Count("id"), ended=Count("ended_at"))
    return f"{run.job.status}-{counts['begun']}-{counts['ended']}"
