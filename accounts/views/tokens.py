from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import tokens
from accounts.forms import TokenForm
from accounts.models import User
from accounts.views import frame


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def token_list(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form, key = TokenForm(frame.posted(request)), ""
    if form.is_valid():
        # No redirect: that would mean keeping the key somewhere until the next request.
        key, form = tokens.issue(user, **form.cleaned_data), TokenForm()
    context = {"form": form, "key": key, "tokens": tokens.listed(user)}
    return render(request, "accounts/tokens.html", context)


@require_POST
@login_required
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    user = cast(User, request.user)
    tokens.revoke(user, get_object_or_404(tokens.listed(user), id=id))
    return redirect("tokens")
