"""The buttons of a run, of its checkpoints and of a schedule."""

from collections.abc import Callable
from typing import Any, cast
from uuid import UUID

import msgspec
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from accounts import access
from accounts.decoding import decode
from accounts.models import Role, User
from rollyard import HubError
from training.runs import deleting, rights
from training.runs.checkpoints import downloading, registering
from training.runs.models import Run, Schedule
from training.runs.pages.forms import CheckpointForm
from training.runs.queue import schedules
from training.runs.requests import CheckpointModel


@require_POST
@login_required
def run(request: HttpRequest, id: UUID, change: Callable[[User, Run], None]) -> HttpResponse:
    change(cast(User, request.user), found := rights.find(request.user, id))
    return redirect("training") if change is deleting.delete else redirect(found)


@require_POST
@login_required
def schedule(
    request: HttpRequest, id: UUID, change: Callable[[User, Schedule], None]
) -> HttpResponse:
    change(cast(User, request.user), schedules.find(request.user, id))
    return redirect(f"{reverse('training')}#schedules")


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def register(request: HttpRequest, id: UUID, steps: int) -> HttpResponse:
    user, found = cast(User, request.user), rights.find(request.user, id)
    access.require_role(user, found.owner, Role.WRITER)
    downloading.find(found, steps)
    initial = {"name": found.label_after(steps), "url": CheckpointModel().url}
    form = CheckpointForm(request.POST if request.method == "POST" else None, initial=initial)
    context: dict[str, Any] = {"run": found, "steps": steps, "form": form}
    status = 422 if form.errors else 200
    if form.is_valid():
        try:
            wanted = decode(msgspec.json.encode(form.given), CheckpointModel)
            context["made"] = registering.register(user, found, steps, wanted)
            context["model"] = downloading.find(found, steps).model
        except HubError as error:
            context["problem"], status = error, error.status
    return render(request, "training/register.html", context, status=status)
