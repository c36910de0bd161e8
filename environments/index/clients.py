"""Talk as installers and uploaders do: Basic authentication, and errors in plain text."""

import base64
import functools
from collections.abc import Callable

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.views.decorators.csrf import csrf_exempt

from accounts import tokens
from accounts.models import Actor
from rollyard import HubError

View = Callable[..., HttpResponseBase]

TEXT = "text/plain; charset=utf-8"
_HOW = "Give the user name __token__, and a token from /accounts/tokens/ as the password."


def index_view(view: View) -> View:
    """Hand the view its caller, after the request."""

    @csrf_exempt
    @functools.wraps(view)
    def wrapped(request: HttpRequest, **path: str) -> HttpResponseBase:
        try:
            response = view(request, _caller(request), **path)
        except HubError as error:
            response = HttpResponse(f"{error}\n", TEXT, error.status)
        if response.status_code == 401:  # Only then do clients look for stored credentials.
            response["WWW-Authenticate"] = 'Basic realm="Rollyard"'
        patch_vary_headers(response, ["Accept", "Authorization"])
        patch_cache_control(response, private=True)
        return response

    return wrapped


def unauthenticated() -> HubError:
    return HubError(401, "unauthenticated", "This needs a token.", _HOW)


def absent(actor: Actor) -> HubError:
    """The same for what is hidden as for what does not exist."""
    if actor.is_anonymous:
        return unauthenticated()
    return HubError(404, "not_found", "The index has nothing here for you.")


def _caller(request: HttpRequest) -> Actor:
    if not (key := _key(request)):
        # With no CSRF check here, a browser's cookie may only read.
        return request.user if request.method in ("GET", "HEAD") else AnonymousUser()
    if user := tokens.holder(key):
        return tokens.admitted(user, str(request.method), request.path)
    raise HubError(401, "unauthenticated", tokens.unauthenticated(key).detail, _HOW)


def _key(request: HttpRequest) -> str:
    authorization = request.headers.get("Authorization", "")
    scheme, _, encoded = authorization.partition(" ")
    if scheme.lower() != "basic":
        return tokens.key_from(authorization, request.headers.get("X-API-Key", ""))
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        raise unauthenticated() from None
    return (password or name).strip()
