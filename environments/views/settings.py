"""The Settings tab: an environment's access, its gate and its secrets."""

from typing import Any, cast

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from accounts import access
from accounts.models import Role, User
from accounts.parsing import cleaned
from environments import lookup, secrets, sharing, yanking
from environments.lookup import Reference
from environments.models import Environment
from environments.views import frame
from rollyard import HubError


class AccessForm(forms.Form):
    private = forms.NullBooleanField()
    public_episodes = forms.NullBooleanField()


class GateForm(forms.Form):
    requires_clean_audit = forms.NullBooleanField()


@require_safe
@login_required
def settings(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    return _page(request, _find(request, owner, name)[1])


@require_POST
@login_required
def change_access(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    form = AccessForm(request.POST)
    form.full_clean()  # What it cannot read is null, and left as it is.
    sharing.change(*_find(request, owner, name), **form.cleaned_data)
    return redirect("environment-settings", owner, name)


@require_POST
@login_required
def change_gate(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user, environment = _find(request, owner, name)
    if (is_required := cleaned(GateForm(request.POST))["requires_clean_audit"]) is not None:
        yanking.set_gate(user, environment, is_required)
    return redirect("environment-settings", owner, name)


@require_POST
@login_required
@sensitive_post_parameters("value")
def set_secret(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user, environment = _find(request, owner, name)
    secret_name, value = (request.POST.get(field, "") for field in ("name", "value"))
    try:
        secrets.put(user, environment, secret_name.strip(), value.replace("\r\n", "\n").strip())
    except HubError as error:
        if error.status != 422:
            raise
        return _page(request, environment, 422, problem=error, secret_name=secret_name)
    return redirect("environment-settings", owner, name)


@require_POST
@login_required
def remove_secret(request: HttpRequest, owner: str, name: str, secret_name: str) -> HttpResponse:
    secrets.remove(*_find(request, owner, name), secret_name)
    return redirect("environment-settings", owner, name)


def _find(request: HttpRequest, owner: str, name: str) -> tuple[User, Environment]:
    user = cast(User, request.user)
    return user, lookup.find_writable(user, Reference.parse(f"{owner}/{name}"))


def _page(
    request: HttpRequest, environment: Environment, status: int = 200, **more: Any
) -> HttpResponse:
    release = frame.release_or_404(request, environment.owner.name, environment.name)
    context = frame.context(request, release, "settings") | more
    context["secrets"] = environment.secrets.select_related("set_by")
    context["is_owner"] = access.has_role(request.user, environment.owner_id, Role.OWNER)
    return render(request, "environments/settings.html", context, status=status)
