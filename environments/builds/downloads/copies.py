"""Lay a release's downloads out on this node, and show them to its sandboxes."""

import contextlib
import functools
import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath

from django.conf import settings

from environments.builds.downloads import bundles
from environments.copies import fetching, keeping
from environments.models import Release
from sandboxes import backends
from sandboxes.processes import SandboxFailed
from sandboxes.runner.orders import APP, RESPONSES_VARIABLE, TMP
from sandboxes.specs import Mount, Spec

RESPONSES = "/rollyard/responses"
VARIABLES = {
    RESPONSES_VARIABLE: RESPONSES,
    "TMPDIR": TMP,
    # Xet downloads in native code, which can be neither logged nor replayed.
    "HF_HUB_DISABLE_XET": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
}


def folder(release: Release) -> Path:
    return settings.DATA_DIR / "downloads" / PurePosixPath(release.downloads.name or "").stem


def show(spec: Spec, source: Path, *, writable: bool = False) -> None:
    """The source has the release's own files too, and so takes their place."""
    targets = {bundles.APP: APP, bundles.TMP: TMP, bundles.RESPONSES: RESPONSES}
    spec.mounts = [mount for mount in spec.mounts if mount.target != APP]
    spec.mounts += [Mount(str(source / top), target, writable) for top, target in targets.items()]
    spec.variables = spec.variables | VARIABLES
    spec.orders.has_downloads = True


def provide(release: Release) -> None:
    if release.downloads and not keeping.note_use(folder(release)):
        keeping.provide(folder(release), functools.partial(_fetch, release))


def provide_from(release: Release, bundle: Path) -> None:
    keeping.provide(folder(release), functools.partial(_unpack, release, bundle))


def _fetch(release: Release, target: Path) -> None:
    with fetching.stored(release.downloads.name or "") as bundle:
        _unpack(release, bundle, target)


def _unpack(release: Release, bundle: Path, target: Path) -> None:
    # A plain process writes to the files themselves, and would change both names of a link.
    share = _link if backends.current().isolates else shutil.copy2
    shutil.copytree(release.folder / "app", target / bundles.APP, copy_function=share)
    for top in bundles.TOPS:
        (target / top).mkdir(exist_ok=True)
    try:
        bundles.unpack(bundle, target, share)
    except tarfile.TarError as error:
        raise SandboxFailed(f"Its downloads are damaged: {error}.") from None
    backends.current().hand_over(target)


def _link(source: str | Path, target: str | Path) -> None:
    # NLTK refuses to read a file that has two names.
    if "nltk_data" not in (*Path(source).parts, *Path(target).parts):
        with contextlib.suppress(OSError):  # They may be on two file systems.
            os.link(source, target)
            return
    shutil.copy2(source, target)
