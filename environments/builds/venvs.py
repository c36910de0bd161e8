"""Lock a release's dependencies and install them, with uv in a sandbox."""

import contextlib
import functools
import hashlib
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

import uv
from django.conf import settings

from environments.builds import checkouts, indexes, interpreters, requirements
from environments.builds.interpreters import Interpreter
from environments.copies import keeping
from environments.models import Build, Release
from jobs.leases import Lease
from sandboxes import backends, processes
from sandboxes.runner.formats.table.verifiers import KINDS
from sandboxes.runner.orders import APP
from sandboxes.specs import VENV, Mount, Spec, command_orders

UV = "/rollyard/uv"
WORK = "/tmp"
LONGEST_LOCK = 5_000_000
TRIES_AT_AN_INDEX = 4
_LOCAL_SOURCE = re.compile(r"^(-e )?[./]|file://|^(-f|--find-links)[ =](?!https?:)", re.M)
# `--system-site-packages` would miss those of an image whose Python is a virtual environment's.
_INHERITING = f"""
import pathlib, site, sysconfig
own = pathlib.Path(sysconfig.get_path("purelib", "venv", {{"base": {VENV!r}}}))
own.mkdir(parents=True)
lines = [f"import site; site.addsitedir({{folder!r}})\\n" for folder in site.getsitepackages()]
(own / "image.pth").write_text("".join(lines))
"""


class Watcher(Protocol):
    """Who hears of uv's work, and may stop it by raising: a job's lease, or nobody."""

    def log(self, line: str) -> None: ...

    def check(self) -> None: ...


class Unwatched:
    def log(self, line: str) -> None:
        """A failure quotes the last lines anyway."""

    def check(self) -> None:
        pass


def lock(release: Release, python: Interpreter, lease: Lease) -> str:
    """Resolve to exact versions and hashes."""
    app, manifest = release.folder / "app", release.manifest
    used = (KINDS[kind] for kind in KINDS if manifest.verifier.uses(kind))
    needed = [requirement for verifier in used for requirement in verifier.requirements]
    added = [*manifest.dependencies, *needed]
    if manifest.format == "table":
        return _compile(release, python, lease, None, added, with_source=False) if added else ""
    if manifest.dockerfile:  # Which has installed what the package declares.
        return _compile(release, python, lease, None, added, with_source=True) if added else ""
    declared = requirements.declaration(app, manifest)
    if not (declared or manifest.framework):
        added = [*requirements.imported_sdks(app), *added]
        lease.log(f"There is no requirements.txt. Using {', '.join(added) or 'nothing'}.")
    return _compile(release, python, lease, declared, added, with_source=True)


def _compile(
    release: Release,
    python: Interpreter,
    lease: Lease,
    declared: PurePosixPath | None,
    added: Sequence[str],
    *,
    with_source: bool,
) -> str:
    wanted = "\n".join(added)
    with _workspace(release, python, lease, wanted, with_source=with_source) as workspace:
        pinned = workspace.uv_pip(
            "compile",
            *_for_framework(release, workspace, declared),
            *([f"{APP}/{declared}"] if declared else []),
            *([f"{WORK}/requirements.txt"] if added or not declared else []),
            *("--python", python.path, "--generate-hashes", "--no-header", "--no-annotate"),
        )
    options = requirements.index_options(release.folder / "app" / declared) if declared else []
    return "\n".join([*options, *pinned]) + "\n"


def _for_framework(
    release: Release, workspace: "Workspace", declared: PurePosixPath | None
) -> Iterator[str]:
    if declared and release.manifest.framework:
        yield from checkouts.detach(workspace.folder / "app", declared)
    if unneeded := checkouts.unneeded(release.folder / "app", declared, release.manifest):
        (workspace.folder / "work/unneeded.txt").write_text("\n".join(unneeded))
        yield f"--excludes={WORK}/unneeded.txt"


def install(release: Release, python: Interpreter, lock: str, lease: Lease) -> Build:
    """The build for this lock, made now unless another release has it already."""
    # A lock that points into the release's own files says nothing about what those hold.
    files = release.digest if _LOCAL_SOURCE.search(lock) else ""
    identity = "\n".join([python.name, python.image or python.path, lock, files])
    build = Build(digest=hashlib.sha256(identity.encode()).hexdigest())
    if not keeping.provide(build.folder, functools.partial(_sync, release, python, lock, lease)):
        lease.log(f"Sharing build {build}, which has the same lock.")
    fields = {
        "python": python.name,
        "has_other_python": bool(python.executable),
        "image_id": python.image or None,
        "lock": lock,
    }
    return Build.objects.get_or_create(digest=build.digest, defaults=fields)[0]


def provide(release: Release, python: Interpreter) -> None:
    """Install a ready release's build on this node, from its lock, unless it is here."""
    assert release.build
    folder = interpreters.venv_folder(release.build)
    if python.executable and _leads_elsewhere(folder / "bin/python", python):
        keeping.drop(folder, time.time())
    if not keeping.note_use(folder):
        if Interpreter(release.build.python).series != python.series:
            raise interpreters.lacking(release.build.python, python.name)
        sync = functools.partial(_sync, release, python, release.build.lock, Unwatched())
        keeping.provide(folder, sync)


def _leads_elsewhere(link: Path, python: Interpreter) -> bool:
    """As when the Python that it was made with has been removed, and another stands in."""
    return link.is_symlink() and str(link.readlink()) != python.path


def _sync(release: Release, python: Interpreter, lock: str, watcher: Watcher, target: Path) -> None:
    """Install just what the lock names. uv checks each download against its hashes."""
    local = bool(_LOCAL_SOURCE.search(lock))
    with _workspace(release, python, watcher, lock, with_source=local) as workspace:
        if python.image:
            workspace.run(python.path, "-c", _INHERITING)
        workspace.uv(
            *("venv", "--quiet", "--relocatable", "--allow-existing", "--python", python.path, VENV)
        )
        if lock:
            watcher.log("Downloading and compiling. With many packages this takes a while.")
            _install_lock(workspace)
        (workspace.folder / "venv").rename(target)


def _install_lock(workspace: "Workspace") -> None:
    """A mirror may list a new version for the lock, and then answer from an older copy."""
    sync = "sync", f"{WORK}/requirements.txt", "--python", f"{VENV}/bin/python"
    afresh: tuple[str, ...] = ()
    for left in reversed(range(TRIES_AT_AN_INDEX)):
        try:
            workspace.uv_pip(*sync, "--compile-bytecode", "--allow-empty-requirements", *afresh)
            return
        except processes.SandboxFailed as failure:
            if not left or "there is no version of" not in str(failure):
                raise
        workspace.watcher.log("The index lacks a version that was locked. Asking again.")
        afresh = ("--refresh",)  # Not at first, since uv refuses it when it is set to be offline.
        time.sleep(1)


class Workspace:
    """Throwaway folders for one use of uv. A cache that outlived them could be poisoned."""

    def __init__(self, folder: Path, python: Interpreter, watcher: Watcher) -> None:
        self.folder = folder
        self.python = python
        self.watcher = watcher
        self.index = indexes.operator_settings()

    def uv_pip(self, *arguments: str) -> list[str]:
        return self.uv("pip", *arguments, *self.index.arguments)

    def uv(self, *arguments: str) -> list[str]:
        return self.run(UV, *arguments)

    def run(self, *command: str) -> list[str]:
        spec = Spec(
            command_orders(*command),
            mounts=[
                Mount(uv.find_uv_bin(), UV),
                Mount(str(self.folder / "work"), WORK, writable=True),
                Mount(str(self.folder / "app"), APP, writable=True),
                Mount(str(self.folder / "venv"), VENV, writable=True),
                *self.index.mounts,
            ],
            variables={
                **self.index.variables,
                "UV_CACHE_DIR": f"{WORK}/uv-cache",
                "UV_LINK_MODE": "copy",
                "UV_PYTHON_DOWNLOADS": "never",
                "NO_COLOR": "1",
            },
            directory=APP,
            network=True,
            image=self.python.image,
            interpreter=self.python.executable,
        )
        output, size = [], 0
        try:
            for line in processes.run(spec, settings.BUILD_SECONDS, self._log, self.watcher.check):
                output.append(line.decode(errors="replace"))
                if (size := size + len(line) + 1) > LONGEST_LOCK:
                    raise processes.SandboxFailed("The lock is too long.")
        except processes.SandboxFailed as failure:
            raise processes.SandboxFailed(self.index.mask(str(failure))) from None
        return output

    def _log(self, line: str) -> None:
        self.watcher.log(self.index.mask(line))


@contextlib.contextmanager
def _workspace(
    release: Release, python: Interpreter, watcher: Watcher, requirements: str, *, with_source: bool
) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for part in ("work", "app", "venv"):
            (folder / part).mkdir()
        if with_source:  # A copy, because a package's own build step may write to it.
            shutil.copytree(release.folder / "app", folder / "app", dirs_exist_ok=True)
        (folder / "work/requirements.txt").write_text(requirements)
        backends.for_image(python.image).hand_over(folder)
        yield Workspace(folder, python, watcher)
