import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any, cast

from allauth.socialaccount.views import SignupView
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST, require_safe

from accounts import signups
from accounts.models import User
from accounts.providers import connections
from accounts.providers.configuration import Provider
from accounts.providers.forms import NameForm
from accounts.views.frame import refusals_as_messages
from accounts.views.logins import form_methods
from rollyard import HubError

logger = logging.getLogger(__name__)

View = Callable[..., HttpResponse]


def leaving(provider: Provider, login: View) -> View:
    """Answer the form with a page that moves on by itself, where allauth would redirect.

    Browsers hold a form's every redirect to the CSP's `form-action`, and nobody can list the hosts
    through which a provider sends its users.
    """

    @never_cache
    @require_POST
    def leave(request: HttpRequest, **route: Any) -> HttpResponse:
        with _reaching(provider):
            address = login(request, **route)["Location"]
        context = {"provider": provider, "address": address}
        response = render(request, "socialaccount/leaving.html", context)
        response["Refresh"] = f"0; url={address}"
        return response

    return leave


def returning(provider: Provider, callback: View) -> View:
    @require_GET
    def come_back(request: HttpRequest, **route: Any) -> HttpResponse:
        with _reaching(provider):
            return callback(request, **route)

    return come_back


@form_methods
class ChooseName(SignupView):  # type: ignore[misc]
    form_class = NameForm

    def get_context_data(self, **kwargs: Any) -> Any:
        provider = connections.provider_of(self.sociallogin.account)
        invitation = signups.held(self.request)
        return super().get_context_data(provider=provider, invitation=invitation, **kwargs)


@require_safe
@login_required
def connection_list(request: HttpRequest) -> HttpResponse:
    accounts = connections.of_user(cast(User, request.user))
    listed = [(each, accounts.filter(provider=each.url)) for each in settings.LOGIN_PROVIDERS]
    return render(request, "socialaccount/connections.html", {"connections": listed})


@require_POST
@login_required
def disconnect(request: HttpRequest, id: int) -> HttpResponse:
    user = cast(User, request.user)
    with refusals_as_messages(request):
        connections.disconnect(user, get_object_or_404(connections.of_user(user), id=id))
    return redirect("socialaccount_connections")


@contextlib.contextmanager
def _reaching(provider: Provider) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError) as error:  # No reply, or one that lacks a field.
        logger.warning("%s did not answer as a provider does: %r", provider.url, error)
        detail = f"The hub could not talk to {provider.name}."
        hint = "Its operator's log has the cause."
        raise HubError(502, "provider_unreachable", detail, hint) from None
