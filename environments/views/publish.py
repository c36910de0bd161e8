"""The page that publishes a release."""

from typing import Any, cast

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from accounts.models import User
from environments import publishing
from environments.forms import PublishForm
from environments.models import Release
from rollyard import HubError


@login_required
def publish(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"largest": settings.LARGEST_UPLOAD_BYTES}
    if request.method != "POST":
        return render(request, "environments/publish.html", context)
    in_place = "HX-Request" in request.headers
    try:
        address = _publish(request).get_absolute_url()
    except HubError as error:
        template = "parts/problem.html" if in_place else "environments/publish.html"
        return render(request, template, context | {"problem": error})
    return HttpResponseClientRedirect(address) if in_place else redirect(address)


def _publish(request: HttpRequest) -> Release:
    form = PublishForm(request.POST, request.FILES)
    if not form.is_valid():
        complaints = (str(message) for field in form.errors.values() for message in field)
        raise HubError(422, "invalid", " ".join(complaints))
    fields = form.cleaned_data
    return publishing.publish(cast(User, request.user), fields.pop("file"), **fields)
