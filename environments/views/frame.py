"""What every tab of an environment's page starts from."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest

from environments import lookup, yanking
from environments.lookup import Reference
from environments.models import Release

VERSIONS_TO_SWITCH = 15


class Tab(NamedTuple):
    name: str
    route: str
    for_writers: bool = False
    for_verifier: str = ""  # A kind that the release must use.

    def is_offered(self, release: Release, is_writer: bool) -> bool:
        if self.for_verifier and not release.manifest.verifier.uses(self.for_verifier):
            return False
        return is_writer or not self.for_writers


TABS = (
    Tab("overview", "environment"),
    Tab("tasks", "environment-tasks"),
    Tab("tools", "environment-tools"),
    Tab("files", "environment-files"),
    Tab("releases", "environment-releases"),
    Tab("audit", "environment-audit"),
    Tab("episodes", "environment-episodes"),
    Tab("health", "environment-health"),
    Tab("review", "environment-review", for_writers=True),
    Tab("leaderboard", "environment-leaderboard"),
    Tab("rubrics", "environment-rubrics", for_writers=True, for_verifier="rubric"),
    Tab("playground", "playground"),
    Tab("settings", "environment-settings", for_writers=True),
)


def release_or_404(request: HttpRequest, owner: str, name: str, version: str = "") -> Release:
    """The release that the path names, else the one in `?version=`, else the latest."""
    version = version or request.GET.get("version", "")
    return lookup.find_release(request.user, Reference.parse(f"{owner}/{name}@{version}"))


def context(request: HttpRequest, release: Release, tab: str) -> dict[str, Any]:
    """For a template that extends `environments/frame.html`."""
    environment = release.environment
    is_writer = environment.is_writable_by(request.user)
    ready = environment.releases.filter(status=Release.Status.READY)
    return {
        "environment": environment,
        "release": release,
        "tab": tab,
        "is_writer": is_writer,
        "version_query": version_query(release),
        "held_back": yanking.why_held_back(release),
        "waiting": yanking.waiting(environment),
        "frame_tabs": [other for other in TABS if other.is_offered(release, is_writer)],
        "frame_route": next(other.route for other in TABS if other.name == tab),
        "frame_versions": ready.values("id", "version", "yanked_at")[:VERSIONS_TO_SWITCH],
    }


def version_query(release: Release) -> str:
    """What keeps a link on this release. The latest needs nothing."""
    is_latest = release.id == release.environment.latest_id
    return "" if is_latest else f"?{urlencode({'version': release.version})}"
