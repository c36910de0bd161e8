from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest

from sandboxes import backends


def hub(request: HttpRequest) -> dict[str, Any]:
    return {
        "hub_url": _own_url(request),
        "episodes_are_isolated": backends.current().isolates,
    }


def _own_url(request: HttpRequest) -> str:
    try:
        return request.build_absolute_uri("/").rstrip("/")
    except DisallowedHost:  # The page that says so is rendered with this context too.
        return str(settings.HUB_URL)
