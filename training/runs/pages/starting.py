import contextlib
import shlex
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
from environments import lookup
from environments.lookup import Reference
from environments.models import Environment, Release
from evaluations import benchmarks as stored_benchmarks
from rollyard import HubError
from training.runs import benchmarks, creating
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
    _offer_benchmarks(user, form, request.GET.get("benchmark", ""))
    context: dict[str, Any] = {"form": form, "command": _command(form)}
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


def _offer_benchmarks(user: User, form: RunForm, linked: str) -> None:
    """Those of the chosen environments. The usual one is where most models stand."""
    releases, chosen = Release.objects.visible_to(user), []
    for reference in (form["environments"].value() or [])[:MOST_OFFERED]:
        with contextlib.suppress(HubError):  # Sending the form says what is wrong.
            chosen.append(lookup.find_ready_release(user, Reference.parse(reference)).id)
    offered = benchmarks.contested(releases.filter(id__in=chosen) if chosen else releases)
    usual = next(iter(offered)).id if chosen and offered else ""
    form.initial["benchmark"] = linked or usual
    if id := form["benchmark"].value():
        with contextlib.suppress(HubError):
            offered.setdefault(stored_benchmarks.find(user, id), 0)
    form.offer_benchmarks(offered)


def _command(form: RunForm) -> str:
    environments, benchmark = form["environments"].value(), form["benchmark"].value()
    words = ["rollyard", "train", *(environments or ["OWNER/NAME"]), "--base", "ID"]
    return shlex.join([*words, "--benchmark", benchmark] if benchmark else words)


def _environments(user: User) -> list[str]:
    """Their own come first. Any other has a link to here on its page."""
    ready = Environment.objects.visible_to(user).exclude(latest=None).select_related("owner")
    ordered = ready.alias(is_own=Q(owner__in=access.owners(user)))
    return list(map(str, ordered.order_by("-is_own", "owner__name", "name")[:MOST_OFFERED]))


def _owners(user: User) -> list[str]:
    writable = Owner.objects.filter(id__in=access.owners(user, Role.WRITER))
    return list(writable.order_by("name").values_list("name", flat=True))
