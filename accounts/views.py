from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import tokens
from accounts.forms import TokenForm
from accounts.models import User


@never_cache
@login_required
def token_list(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = TokenForm(request.POST if request.method == "POST" else None)
    key = ""
    if form.is_valid():
        # No redirect: that would mean keeping the key somewhere until the next request.
        key, form = tokens.issue(user, form.cleaned_data["name"]), TokenForm()
    context = {"form": form, "key": key, "tokens": user.tokens.all()}
    return render(request, "accounts/tokens.html", context)


@require_POST
@login_required
def revoke_token(request: HttpRequest, id: int) -> HttpResponse:
    get_object_or_404(cast(User, request.user).tokens, id=id).delete()
    return redirect("tokens")
