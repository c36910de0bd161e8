"""What every tab of an environment's page starts from."""

from typing import Any

from django.http import HttpRequest

from environments import lookup
from environments.lookup import Reference
from environments.models import Release


def release_or_404(request: HttpRequest, owner: str, name: str, version: str = "") -> Release:
    """The release that the path names, else the one in `?version=`, else the latest."""
    version = version or request.GET.get("version", "")
    return lookup.find_release(request.user, Reference.parse(f"{owner}/{name}@{version}"))


def context(request: HttpRequest, release: Release, tab: str) -> dict[str, Any]:
    """For a template that extends `environments/frame.html`."""
    environment = release.environment
    is_latest = release.id == environment.latest_id
    return {
        "environment": environment,
        "release": release,
        "tab": tab,
        "is_writer": environment.is_writable_by(request.user),
        "version_query": "" if is_latest else f"?version={release.version}",
    }
