from typing import Any

from django.http import HttpRequest

from sandboxes import backends


def hub(request: HttpRequest) -> dict[str, Any]:
    return {
        "hub_url": request.build_absolute_uri("/").rstrip("/"),
        "episodes_are_isolated": backends.current().isolates,
    }
