"""Describe the sandbox that holds a release's files."""

import dataclasses
from collections.abc import Iterable

from environments.builds import interpreters
from environments.builds.downloads import copies
from environments.models import Release
from environments.verifiers import MATCHING
from sandboxes import backends
from sandboxes.runner import loopback
from sandboxes.runner.orders import APP
from sandboxes.specs import DATA, VENV, Mount, Spec, release_orders

# Clients insist on a key. The real one stays with the hub.
FOR_MODELS = {"OPENAI_BASE_URL": f"{loopback.URL}/v1", "OPENAI_API_KEY": "brokered"}
# A library that reports to its vendor would look like a download, and then get through.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "ANONYMIZED_TELEMETRY": "False",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "WANDB_MODE": "disabled",
}


def sandbox(
    release: Release, *, serve: bool = True, preload: bool = True, libraries: Iterable[str] = ()
) -> Spec:
    assert release.build
    spec = _for_format(release, serve, preload, libraries)
    spec.interpreter = interpreters.link_for(release.build)
    if release.downloads:
        copies.show(spec, copies.folder(release))
    return spec


def _for_format(release: Release, serve: bool, preload: bool, libraries: Iterable[str]) -> Spec:
    assert release.build
    manifest, image = release.manifest, release.build.image_id or ""
    if image or backends.default_image():  # Each container imports afresh, so one template will do.
        preload, libraries = False, ()
    orders = release_orders(manifest.format, manifest.entry, serve=serve, preload=preload)
    orders.clock = manifest.state.clock.isoformat() if manifest.state.clock else None
    python, venv = f"{VENV}/bin/python", Mount(str(interpreters.venv_folder(release.build)), VENV)
    if manifest.format == "table":  # An episode is sent its own row, and has no use for the rest.
        orders.options = dataclasses.asdict(manifest.table_rules())
        return Spec(orders, python, mounts=[venv], image=image, release=release.id.hex)
    if framework := manifest.framework:
        orders.options = {"arguments": manifest.arguments, "difficulty": manifest.config.difficulty}
    if manifest.shaping:
        orders.options["shaping"] = manifest.shaping
    orders.libraries = list(libraries)
    orders.salts = dict.fromkeys(manifest.tasks.held_out, release.salt)
    return Spec(
        orders,
        python,
        mounts=[
            Mount(str(release.folder / "app"), APP),
            Mount(str(release.folder / "data"), DATA),
            venv,
        ],
        variables={
            "LOG_LEVEL": "WARNING",
            **NO_TELEMETRY,
            # Without these, the SDK inside an environment would call its vendor.
            "OPENREWARD_DISABLE_UPDATE_CHECK": "1",
            "OPENREWARD_URL": loopback.URL,
            "OPENREWARD_API_URL": loopback.URL,
            "OPENREWARD_SESSION_URL": loopback.URL,
            **(framework.variables if framework else {}),
            **(FOR_MODELS if manifest.harness.models else {}),
        },
        directory=APP,
        image=image,
        release=release.id.hex,
    )


def verifier(release: Release, *, with_files: bool) -> Spec:
    """Where a program scores the release's episodes. It has the build, and no way to a model."""
    spec = sandbox(release)
    spec.orders.format, spec.orders.entry, spec.orders.salts = "verifier", "", {}
    spec.orders.options = {"warm": [k for k in MATCHING if release.manifest.verifier.uses(k)]}
    spec.orders.has_downloads &= with_files
    spec.variables = dict(copies.VARIABLES) if spec.orders.has_downloads else {}
    if not with_files:
        spec.mounts, spec.directory = [each for each in spec.mounts if each.target == VENV], "/"
    return spec
