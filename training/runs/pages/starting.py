from typing import Any, cast

import msgspec
from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts import access
from accounts.decoding import decode
from accounts.models import Owner, Role, User
from environments.models import Environment
from rollyard import HubError
from training.runs import creating
from training.runs.pages.forms import RunForm
from training.runs.queue import schedules
from training.runs.queue.shapes import NewSchedule
from training.runs.requests import NewTrainingRun

MOST_OFFERED = 200


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def new(request: HttpRequest) -> HttpResponse:
    user, is_sent = cast(User, request.user), request.method == "POST"
    initial = {"environments": request.GET.getlist("environment"), "owner": user.username}
    form = RunForm(request.POST if is_sent else None, initial=initial)
    form.offer(_environments(user), _owners(user))
    named = " ".join(form["environments"].value() or ["OWNER/NAME"])
    context: dict[str, Any] = {"form": form, "command": f"rollyard train {named} --base ID"}
    if form.is_valid():
        try:
            return redirect(_start(user, form.request()))
        except HubError as error:
            context["problem"] = error
    status = getattr(context.get("problem"), "status", 422) if is_sent else 200
    return render(request, "training/new.html", context, status=status)


def _start(user: User, wanted: dict[str, Any]) -> str:
    """Where to go next."""
    timing = {name: wanted.pop(name) for name in ("cron", "timezone") if name in wanted}
    if timing:
        schedules.create(user, decode(msgspec.json.encode(timing | {"run": wanted}), NewSchedule))
        return f"{reverse('training')}#schedules"
    made = creating.create(user, decode(msgspec.json.encode(wanted), NewTrainingRun))
    return made.get_absolute_url()


def _environments(user: User) -> list[str]:
    """Their own come first. Any other has a link to here on its page."""
    ready = Environment.objects.visible_to(user).exclude(latest=None).select_related("owner")
    ordered = ready.alias(is_own=Q(owner__in=access.owners(user)))
    return list(map(str, ordered.order_by("-is_own", "owner__name", "name")[:MOST_OFFERED]))


def _owners(user: User) -> list[str]:
    writable = Owner.objects.filter(id__in=access.owners(user, Role.WRITER))
    return list(writable.order_by("name").values_list("name", flat=True))
