from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts import access
from accounts.models import Role, User
from accounts.parsing import cleaned
from accounts.views.frame import refusals_as_messages
from environments.views import frame
from episodes.health import behind, chart, marking, reports


class Threshold(forms.Form):
    percent = forms.FloatField(min_value=0, max_value=100, required=False)


@require_safe
def page(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    health = reports.report(request.user, release)
    shown = frame.context(request, release, "health") | {
        "health": health,
        "chart": chart.draw(release, health),
        "percent": f"{100 * health.threshold:g}",
        "owns": access.has_role(request.user, release.environment.owner_id, Role.OWNER),
    }
    return render(request, "episodes/health/tab.html", shown)


@require_safe
def episodes(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release, figure = frame.release_or_404(request, owner, name), behind.Figure(request.GET)
    shown = {"page": figure.page(request.user, release), "wanted": figure.cleaned_data}
    context = frame.context(request, release, "health") | shown
    return render(request, "episodes/health/episodes.html", context)


@require_POST
@login_required
def clear(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    marking.clear(cast(User, request.user), release)
    messages.success(request, "The mark is cleared, and paused jobs go on.")
    return redirect(marking.page(release))


@require_POST
@login_required
def set_threshold(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user, release = cast(User, request.user), frame.release_or_404(request, owner, name)
    with refusals_as_messages(request):
        percent = cleaned(Threshold(request.POST))["percent"]
        marking.set_threshold(user, release.environment, percent and percent / 100)
        messages.success(request, "The threshold is saved.")
    return redirect(marking.page(release))
