from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from accounts import addresses, notifications
from hub import navigation
from sandboxes import backends


def hub(request: HttpRequest) -> dict[str, Any]:
    return {
        "hub_url": addresses.hub_url(request),
        "episodes_are_isolated": backends.current().isolates,
        "login_providers": settings.LOGIN_PROVIDERS,
        "navigation": cache(lambda: navigation.of(request)),
        "unread_notifications": cache(lambda: notifications.unread(request.user).count()),
    }
