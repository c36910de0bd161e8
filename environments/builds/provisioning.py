"""Give this node a release that was built elsewhere, or whose copy it has dropped."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from django.dispatch import receiver

from environments.builds import interpreters, unpacking, venvs
from environments.builds.downloads import copies
from environments.models import Release
from rollyard import HubError
from sandboxes import images
from sandboxes.containers import workstations
from sandboxes.containers.lookup import NoImage
from sandboxes.models import Image
from sandboxes.processes import SandboxFailed, SandboxKilled
from sandboxes.specs import Spec
from sandboxes.warming import files_needed

logger = logging.getLogger(__name__)

_FAILURES: dict[type, str] = {
    NoImage: "load its image into a Docker engine",
    **dict.fromkeys([SandboxFailed, SandboxKilled], "install its dependencies"),
}


@receiver(files_needed)
def provide_files(spec: Spec, **kwargs: Any) -> None:
    if spec.release:
        provide(Release.objects.select_related("environment__owner", "build").get(id=spec.release))
    elif spec.orders.format == workstations.FORMAT:
        with _as_this_nodes_trouble(spec.image):
            images.provide(Image.objects.get(id=spec.image))


def provide(release: Release) -> None:
    with _as_this_nodes_trouble(release):
        if release.manifest.format != "table":  # Whose episodes see no file of it.
            unpacking.provide(release)
            copies.provide(release)
        assert release.build
        venvs.provide(release, interpreters.provide(release.build))


@contextlib.contextmanager
def _as_this_nodes_trouble(what_for: object) -> Iterator[None]:
    """It worked when it was built, so whatever goes wrong now is no fault of the release's."""
    try:
        yield
    except (SandboxFailed, OSError) as failure:
        # Not for the caller, since uv may quote an address with its password.
        logger.error("Could not provide %s: %s", what_for, failure)
        what = _FAILURES.get(type(failure), "get its files")
        detail = f"This node could not {what}. Its operator's log has the cause."
        raise HubError(503, "unavailable", detail, "Try again shortly.") from None
