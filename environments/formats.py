"""What kind of package an upload is, and where it starts, told from its files' names alone."""

from pathlib import PurePosixPath

from environments.manifest import BadManifest, Manifest
from rollyard import HubError

DEFAULT_ENTRY = "server.py"


def complete(manifest: Manifest, paths: list[str]) -> Manifest:
    manifest.entry = _entry(manifest.entry, paths)
    manifest.data = manifest.data and str(PurePosixPath(manifest.data))
    if manifest.data not in ("", ".") and not any(
        path.startswith(f"{manifest.data}/") for path in paths
    ):
        raise BadManifest(f"The data folder {manifest.data!r} holds no files.")
    return manifest


def _entry(declared: str, paths: list[str]) -> str:
    entry = str(PurePosixPath(declared or DEFAULT_ENTRY))
    if entry in paths:
        return entry
    deeper = [path for path in paths if path.endswith(f"/{DEFAULT_ENTRY}")]
    if len(deeper) == 1 and not declared:
        return deeper[0]
    raise HubError(
        400,
        "no_entry",
        f"The upload has no {entry}. It holds {', '.join((deeper or paths)[:8])}.",
        "Name the file that runs Server([...]) with `entry` in rollyard.toml.",
    )
