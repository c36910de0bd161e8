"""The Python that a release runs on: the hub's own, another of the machine's, or an image's."""

import hashlib
import logging
import platform
import re
import secrets
import sys
from collections import deque
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from environments import outages
from environments.builds import pythons
from environments.builds.pythons import NoPython, Python
from environments.models import Build, Release
from environments.uploads import storage
from jobs.leases import Lease
from rollyard import HubError
from sandboxes import backends, images, processes
from sandboxes.containers.lookup import Found
from sandboxes.interpreters import path_inside
from sandboxes.models import Image
from sandboxes.specs import BASE_PYTHON, IMAGE_PYTHON, Spec, command_orders

logger = logging.getLogger(__name__)

_NAMING = (
    "import platform as p, sys;"
    "print(sys.implementation.name, p.python_version(), sys.platform, p.machine(), sep='-')"
)
_PATCH_LEVEL = re.compile(r"\.\d+[a-z\d+]*(?=-)")
_VERSION = re.compile(r"(?<=-)\d+\.\d+\.\d+")


class Interpreter(NamedTuple):
    name: str
    image: str = ""
    # Where it is on this machine, unless it is the hub's own or an image's.
    executable: str = ""

    @property
    def path(self) -> str:
        """In a sandbox."""
        if self.executable:
            return str(path_inside(Path(self.executable)))
        return IMAGE_PYTHON if self.image else BASE_PYTHON

    @property
    def version(self) -> Version:
        return Version(found[0] if (found := _VERSION.search(self.name)) else "0")

    @property
    def series(self) -> str:
        """A lock holds for one minor version on one platform."""
        return _PATCH_LEVEL.sub("", self.name)


OWN = Interpreter(
    f"{sys.implementation.name}-{platform.python_version()}-{sys.platform}-{platform.machine()}"
)


def adopt(python: Python) -> Interpreter:
    name = _name(python.version)
    return _linked(name) or _link(name, python)


def of_image(release: Release, lease: Lease) -> Interpreter:
    """Build or pull the release's image, or the hub's default one."""
    manifest = release.manifest
    if manifest.dockerfile:
        found = images.build(release.folder / "app" / manifest.dockerfile, lease.log, lease.check)
    else:
        found = images.obtain(manifest.image or settings.DOCKER_IMAGE, lease.log, lease.check)
    common = {} if manifest.needs_docker else {"is_common": True}
    Image.objects.update_or_create(id=found.id, defaults={"size": found.size, **common})
    interpreter = _inside(found)
    lease.log(f"The image is {found.id}, with {interpreter.name}.")
    return interpreter


def keep_image(release: Release, lease: Lease) -> None:
    assert release.build and release.build.image
    image = release.build.image
    if not image.is_common and not storage.images(release.environment.owner).contains(image):
        storage.require_room(release.environment.owner, image.size)
    if not image.file:
        outages.outlast(lambda: images.store(image), lease)


def provide(build: Build) -> Interpreter:
    """What this node runs the build on."""
    if build.image:
        images.provide(build.image)
        return Interpreter(build.python, build.image.id)
    if _has_moved(build):
        return _inside(images.obtain(settings.DOCKER_IMAGE))
    if not link_for(build):
        return OWN
    return _linked(build.python) or _link(build.python, _equal(Interpreter(build.python)))


def link_for(build: Build) -> str:
    """Leads to the build's Python once this node has provided it. Empty if that needs no mount."""
    is_own = not build.has_other_python and Interpreter(build.python).series == OWN.series
    return "" if is_own or build.image_id or _has_moved(build) else str(_link_path(build.python))


def lacking(built: str, has: str, reason: str = "") -> HubError:
    detail = f"It was built for {built}, and the node {settings.NODE_NAME} has {has}. {reason}"
    remedy = "Give the node that Python, or publish a new version."
    return HubError(503, "other_python", f"{detail.strip()} {remedy}")


def venv_folder(build: Build) -> Path:
    if not _has_moved(build):
        return build.folder
    identity = f"{build.digest}\n{settings.DOCKER_IMAGE}"
    return build.folder.with_name(hashlib.sha256(identity.encode()).hexdigest())


def _has_moved(build: Build) -> bool:
    """It was made outside Docker, and this node runs nothing there."""
    return not build.image_id and bool(backends.default_image())


def _name(version: Version) -> str:
    return f"cpython-{version}-{sys.platform}-{platform.machine()}"


def _equal(built: Interpreter) -> Python:
    """The same version, else a later patch of it. An earlier may be what the release ruled out."""
    if built.name != _name(built.version):
        raise lacking(built.name, OWN.name)
    later = SpecifierSet(f"~={built.version}")
    try:
        if here := [python for python in pythons.installed() if python.version in later]:
            return min(here, key=lambda python: python.version)
        exact = SpecifierSet(f"=={built.version}")
        wanted = exact if pythons.offers(exact) else later
        return pythons.download(wanted, logger.info, lambda: None)
    except NoPython as reason:
        logger.error("Could not provide %s: %s", built.name, reason)
        raise lacking(built.name, OWN.name, "It could not download an equal one.") from None


def _link_path(name: str) -> Path:
    return pythons.folder() / ".used" / name


def _linked(name: str) -> Interpreter | None:
    executable = _link_path(name).resolve()
    return Interpreter(name, executable=str(executable)) if executable.is_file() else None


def _link(name: str, python: Python) -> Interpreter:
    (path := _link_path(name)).parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(secrets.token_hex(8))).symlink_to(python.executable)
    draft.replace(path)
    return Interpreter(name, executable=str(python.executable))


def _inside(image: Found) -> Interpreter:
    spec = Spec(command_orders(IMAGE_PYTHON, "-c", _NAMING), image=image.id)
    said = deque(processes.run(spec, settings.LOAD_SECONDS), maxlen=1)
    return Interpreter(re.sub(r"[^\w.+-]", "", b"".join(said).decode("latin-1"))[:100], image.id)
