from typing import cast
from urllib.parse import urlencode
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from accounts import access
from accounts.models import Role, User
from accounts.parsing import parse
from environments import lookup
from environments.lookup import Reference
from environments.views import frame
from episodes.quarantine import flags, requests
from episodes.quarantine.flags import Subject, Task
from episodes.showing import trajectories


@require_POST
@login_required
def episode(request: HttpRequest, id: UUID) -> HttpResponse:
    record = trajectories.find(request.user, id)
    _change(request, record)
    return redirect(record)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def task(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    query = request.POST if request.method == "POST" else request.GET
    reference = Reference.parse(f"{owner}/{name}@{query.get('version', '')}")
    release = lookup.find_ready_release(request.user, reference)
    access.require_role(request.user, release.environment.owner, Role.WRITER)
    found = Task.find(release, **parse(requests.TaskName, query))
    place = {"version": release.version, "variant": found.variant, "split": found.split}
    place["index"] = str(found.position)
    if request.method == "POST":
        _change(request, found)
        return redirect(f"{request.path}?{urlencode(place)}")
    shown = {"task": found, "flags": flags.on(found), "place": place, "query": urlencode(place)}
    shown |= frame.context(request, release, "tasks")
    return render(request, "episodes/quarantine/task.html", shown)


def _change(request: HttpRequest, subject: Subject) -> None:
    user = cast(User, request.user)
    if "lift" in request.POST:
        flags.unflag(user, subject, **parse(requests.Unflagging, request.POST))
    else:
        flags.flag(user, subject, **parse(requests.Flagging, request.POST))
