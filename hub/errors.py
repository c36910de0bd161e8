"""Give every error that Django or its REST framework raises the hub's one shape."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from rest_framework import exceptions
from rest_framework.response import Response

from accounts import tokens
from episodes.doors.http import internal_error
from rollyard import HubError


class HubErrorMiddleware(MiddlewareMixin):
    """Let a page raise the same errors as the API does."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, HubError):
            return None
        template = "404.html" if error.status == 404 else "refused.html"
        return _for_programs(request, error) or render(
            request, template, {"problem": error}, status=error.status
        )


def api_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if (translated := _translate(error, context["request"].path)) is None:
        return None
    headers = {"WWW-Authenticate": "Bearer"} if translated.status == 401 else None
    return Response(translated.as_json(), translated.status, headers=headers)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    error = HubError(400, "malformed", f"The request was refused: {exception}")
    return _for_programs(request, error) or defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    error = _not_found(request.path)
    return _for_programs(request, error) or defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    return _for_programs(request, internal_error()) or defaults.server_error(request)


def _for_programs(request: HttpRequest, error: HubError) -> HttpResponse | None:
    if request.path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
        return JsonResponse(error.as_json(), status=error.status)
    return None


def _translate(error: Exception, path: str) -> HubError | None:
    match error:
        case HubError():
            return error
        case Http404():
            return _not_found(path)
        case exceptions.NotAuthenticated():
            return tokens.unauthenticated("")
        case exceptions.ValidationError():
            return HubError(422, "invalid", " ".join(_complaints(error.detail)))
        case exceptions.APIException():
            return HubError(error.status_code, error.default_code, str(error.detail))
    return None


def _complaints(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _complaints(inner, f"`{name}`: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _complaints(inner, field)
    else:
        yield f"{field}{detail}"


def _not_found(path: str) -> HubError:
    return HubError(404, "not_found", f"There is nothing at {path[:200]} for you.")
