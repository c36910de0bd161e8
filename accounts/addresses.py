"""The hub's own address, for the links that it hands out."""

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest


def hub_url(request: HttpRequest) -> str:
    try:
        return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    except DisallowedHost:  # The page that says so shows this address too.
        return settings.HUB_URL


def note_hub_url() -> None:
    """For the operator's commands, which do not get the options that the hub was started with."""
    (settings.RUN_DIR / "url").write_text(settings.HUB_URL)


def noted_hub_url() -> str:
    try:
        return settings.PUBLIC_URL or (settings.RUN_DIR / "url").read_text()
    except FileNotFoundError:
        return settings.HUB_URL
