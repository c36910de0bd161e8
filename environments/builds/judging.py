"""A release that names a model which its owner lacks would fail every episode."""

from environments.manifest import BadManifest
from environments.models import Release
from inference import lookup
from rollyard import HubError


def require_models(release: Release) -> None:
    manifest, owner = release.manifest, release.environment.owner
    wanted = dict.fromkeys(manifest.harness.models.values(), "harness.models")
    wanted |= dict.fromkeys(manifest.verifier.judges, "The verifier")
    for name, place in wanted.items():
        try:
            lookup.find_owned(owner, name)
        except HubError as unknown:
            if unknown.code == "in_training":
                raise BadManifest(f"{place} names {name[:200]!r}. {unknown}") from None
            raise BadManifest(
                f"{place} names {name[:200]!r}, and {owner} has no such model. An environment "
                f"calls its owner's models alone. {unknown.hint}"
            ) from None
