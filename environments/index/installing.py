"""The command that installs a release."""

import shlex

from environments.models import Release


def install_command(hub_url: str, release: Release) -> str:
    """By address and hash, so that no package of the same name on another index can win.

    Empty where there is no wheel. Show it only to those whom the release is open to.
    """
    wheels = [file for file in release.distributions.defer("metadata") if file.is_wheel]
    if not wheels or release.quarantined:
        return ""
    wheel = max(wheels, key=lambda file: file.tags.endswith("-none-any"))
    address = f"{hub_url}{wheel.get_absolute_url()}#sha256={wheel.sha256}"
    return f"pip install {shlex.quote(address)}"
