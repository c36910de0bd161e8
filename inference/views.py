import contextlib
from collections.abc import Iterator
from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import access
from accounts.models import Owner, Role, User
from accounts.parsing import cleaned
from accounts.views.frame import posted
from inference import checking, lookup, registry
from inference.forms import AddForm, CheckForm, EditForm
from inference.models import Model
from rollyard import HubError

PAGE_SIZE = 100

takes_a_form = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@login_required
def model_list(request: HttpRequest) -> HttpResponse:
    found = Model.objects.visible_to(request.user).registered().select_related("owner")
    pages = Paginator(found.order_by("owner__name", "name"), PAGE_SIZE)
    return render(request, "models/list.html", {"page": pages.get_page(request.GET.get("page"))})


@takes_a_form
@login_required
def add(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    owners = Owner.objects.filter(id__in=access.owners(user, Role.WRITER)).order_by("name")
    form = AddForm(posted(request), owners, user.username)
    if form.is_valid():
        with _refusals_in(form):
            return redirect(registry.add(user, **form.wanted()))
    return render(request, "models/form.html", {"form": form})


@takes_a_form
@login_required
def model(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user = cast(User, request.user)
    found = lookup.find(user, f"{owner}/{name}")
    context = {"model": found, "prompt": checking.PROMPT}
    context["writes"] = not found.in_training and access.has_role(user, found.owner_id, Role.WRITER)
    if request.method == "POST":
        context["prompt"] = prompt = cleaned(CheckForm(request.POST))["prompt"]
        context["check"] = checking.check(user, found, prompt)
    return render(request, "models/model.html", context)


@takes_a_form
@login_required
def edit(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user = cast(User, request.user)
    found = lookup.find(user, f"{owner}/{name}")
    access.require_role(user, found.owner, Role.WRITER)
    form = EditForm(posted(request), found)
    if form.is_valid():
        with _refusals_in(form):
            return redirect(registry.change(user, found, **form.wanted()))
    return render(request, "models/form.html", {"form": form, "model": found})


@require_POST
@login_required
def remove(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user = cast(User, request.user)
    registry.retire(user, found := lookup.find(user, f"{owner}/{name}"))
    messages.success(request, f"Removed {found}. Its evaluations stay.")
    return redirect("models")


@contextlib.contextmanager
def _refusals_in(form: Form) -> Iterator[None]:
    try:
        yield
    except HubError as error:
        if error.status not in (409, 422):
            raise
        form.add_error(None, str(error).replace("`url`", "URL").replace("`", ""))
