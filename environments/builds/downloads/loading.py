"""Load a release offline. If it reaches for the network, fetch what it wants and load it again."""

import contextlib
import functools
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.files import File

from environments import outages
from environments.builds import describing
from environments.builds.downloads import bundles, copies, online
from environments.models import Release
from environments.uploads import storage
from jobs.leases import Lease
from sandboxes.processes import SandboxFailed
from sandboxes.runner.orders import NOT_REACHED

# Up to this much, files are rather made again from the responses whenever the code is imported.
CHEAP_TO_REMAKE = 16 * 1024 * 1024
MOST_NAMED = 5
_ALWAYS_KEPT = (PurePosixPath(bundles.RESPONSES), PurePosixPath(bundles.TMP, ".cache"))
_ADVICE = 'If it is right without that, set downloads = "optional" in its manifest.'


class Unreached(SandboxFailed):
    """A load was stopped at its first try for the network."""


class Misses:
    """Passes a load's log on, and notes what it could not reach."""

    def __init__(self, lease: Lease, *, stop: bool = False) -> None:
        self.lease, self.stop = lease, stop
        self.found: list[str] = []

    def hear(self, line: str) -> None:
        if not (what := line.partition(NOT_REACHED)[2]):
            self.lease.log(line)
        elif self.stop:
            raise Unreached(what)
        elif len(self.found) < MOST_NAMED:
            self.found.append(what)

    def __str__(self) -> str:
        return ", ".join(self.found)


def load(release: Release, lease: Lease) -> None:
    if not settings.LARGEST_DOWNLOADS_BYTES:
        return _load_without(release, lease, "this hub fetches nothing (ROLLYARD_DOWNLOADS_MB)")
    if release.manifest.downloads == "none":
        return _load_without(release, lease, 'its manifest has downloads = "none"')
    try:
        return describing.describe(release, lease, Misses(lease, stop=True).hear)
    except Unreached as what:
        lease.log(f"It reaches for {what}. Loading it once with the network.")
    lease.begin("Fetching its data", 0.85)
    try:
        return _load_with_downloads(release, lease)
    except SandboxFailed as failure:
        if not release.manifest.may_lack_downloads:
            raise
        _forget(release)
        with contextlib.suppress(SandboxFailed):
            return _load_without(release, lease, f"fetching failed: {_last_line(failure)}")
        raise


def _load_without(release: Release, lease: Lease, reason: str) -> None:
    misses = Misses(lease)
    try:
        describing.describe(release, lease, misses.hear)
    except SandboxFailed as failure:
        if not misses.found:
            raise
        raise SandboxFailed(f"{failure}\n\nIt could not reach {misses}, since {reason}.") from None
    if misses.found:
        lease.log(f"Warning: it was loaded without {misses}, since {reason}.")


def _load_with_downloads(release: Release, lease: Lease) -> None:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR, ignore_cleanup_errors=True) as name:
        folder, bundle, misses = Path(name, "load"), Path(name, "bundle"), Misses(lease)
        written = online.OnlineLoad(release, folder, lease).run(misses.hear)
        if misses.found:
            _object(release, lease, f"It went on without {misses}, which could not be fetched.")
        _prove(release, lease, folder, written, bundle)
        outages.outlast(functools.partial(_store, release, bundle), lease)
    lease.log(f"The release keeps {release.downloads_size:,} bytes of downloads.")


def _prove(
    release: Release, lease: Lease, folder: Path, written: bundles.Survey, bundle: Path
) -> None:
    """Keep the first choice of files with which it loads, and reaches for nothing more."""
    choices = list(_choices(written))
    attempts = [(files, True) for files in choices]
    if release.manifest.may_lack_downloads:
        attempts.append((written, False))
    for files, is_strict in attempts:
        _forget(release)
        _keep(release, folder, files, bundle)
        lease.log("Loading it again, with its downloads and no network.")
        try:
            describing.describe(release, lease, (misses := Misses(lease, stop=is_strict)).hear)
        except Unreached as what:
            problem = f"It still reaches for {what}, in a way that cannot be replayed. {_ADVICE}"
        except SandboxFailed as failure:
            problem = f"It loads with the network, and not with what it downloaded.\n\n{failure}"
        else:
            if misses.found:
                lease.log(f"Warning: it still reaches for {misses}, and goes on without.")
            return
    raise SandboxFailed(problem)


def _choices(written: bundles.Survey) -> Iterator[bundles.Survey]:
    """An import that finds its own earlier files may fail, or add to them a second time."""
    least = {p: found for p, found in written.items() if any(map(p.is_relative_to, _ALWAYS_KEPT))}
    if len(least) == len(written):
        yield written
    elif bundles.size(written) - bundles.size(least) <= CHEAP_TO_REMAKE:
        yield from (least, written)
    else:
        yield from (written, least)


def _keep(release: Release, folder: Path, files: bundles.Survey, bundle: Path) -> None:
    try:
        with outages.full_disk_reported():
            bundles.pack(folder, files, bundle)
        release.downloads_size = bundle.stat().st_size
        online.require_within_limit(release.downloads_size)
        storage.require_room(release.environment.owner, release.downloads_size)
        # A name of its own, or a worker that has lost the job could write over its successor's.
        release.downloads = f"downloads/{release.id.hex}-{secrets.token_hex(4)}.tar"
        copies.provide_from(release, bundle)
    except OSError as error:
        raise SandboxFailed(f"What it wrote cannot be kept: {error.strerror}.") from None


def _forget(release: Release) -> None:
    if release.downloads:
        shutil.rmtree(copies.folder(release), ignore_errors=True)
    release.downloads, release.downloads_size = "", 0


def _store(release: Release, bundle: Path) -> None:
    with bundle.open("rb") as file:
        release.downloads.save(release.downloads.name or "", File(file), save=False)


def _object(release: Release, lease: Lease, problem: str) -> None:
    if not release.manifest.may_lack_downloads:
        raise SandboxFailed(f"{problem} {_ADVICE}")
    lease.log(f"Warning: {problem}")


def _last_line(failure: Exception) -> str:
    return str(failure).rpartition("\n")[2].rstrip(".")
