"""What an environment asks of a sandbox, and the nearest that this hub can give."""

import fnmatch
import posixpath
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from django.conf import settings
from msgspec import Meta, Struct

from environments.models import Release
from episodes.shapes import Json
from sandboxes import backends
from sandboxes.containers.workstations import wishes as workstations
from sandboxes.runner import machine
from sandboxes.runner.orders import APP
from sandboxes.specs import BASE_PYTHON, DATA, Mount, Spec, release_orders

# Each task may mount a folder of its own, and so have a template of its own.
IDLE_SECONDS_WITH_DATA = 30
# Where environments tend to work. A container's root cannot be written to.
USUAL_FOLDERS = ["/home", "/root", "/workspace"]

Name = Annotated[str, Meta(max_length=255, pattern=r"\A[^\x00-\x1f]*\Z")]
_Wished = TypeVar("_Wished")


class Unmet(Exception):
    """With anything less than was asked for, rewards would be wrong."""


class Bucket(Struct):
    mount_path: Name
    only_dir: Name | None = None


class Wish(Struct):
    image: Name
    machine_size: Name = ""
    env: dict[workstations.Variable, workstations.Value] | None = None
    block_network: bool = False
    bucket_config: Bucket | None = None
    sidecars: list[Any] | None = None
    host_aliases: list[Any] | None = None


class Plan(NamedTuple):
    spec: Spec
    is_isolated: bool
    variables: dict[str, str]
    # How it falls short of the wish, for whoever reads the episode.
    shortfalls: list[str]
    # What its release's build learnt, for the environment.
    findings: Json | None = None


def plan_workstation(request: Json, release: Release) -> Plan:
    """It runs only an image that this release's build has made. Asks the database."""
    wish = _read(request, workstations.Wish)
    if not (made := release.workstations.filter(name=wish.workstation).first()):
        raise Unmet("The release has no such workstation.")
    spec = workstations.spec(wish, made.image_id)
    return Plan(spec, True, {}, workstations.shortfalls(wish), made.findings)


def plan(request: Json, release: Release) -> Plan:
    wish = _read(request, Wish)
    _require_plain_machine(wish)
    spec = Spec(release_orders("shell", "", serve=True), image=_image(wish.image))
    # Files are in memory, and must leave some for the process that answers.
    spec.orders.disk_mb = min(spec.orders.disk_mb, spec.orders.episode_memory_mb // 2)
    spec.orders.options = {"mount_path": "", "data": DATA}
    if _in_container(spec):
        spec.directory = "/tmp"
        spec.scratch = [] if spec.image else USUAL_FOLDERS  # They would hide an image's own.
    shortfalls = _shortfalls(wish, spec)
    if wish.bucket_config:
        shortfalls += _mount(wish.bucket_config, release, spec)
    return Plan(spec, _isolates(spec), _variables(spec) | (wish.env or {}), shortfalls)


def _read(request: Json, kind: type[_Wished]) -> _Wished:
    try:
        return msgspec.convert(request, kind)
    except msgspec.ValidationError as error:
        raise Unmet(f"Its settings are not valid: {error}.") from None


def _in_container(spec: Spec) -> bool:
    return bool(spec.image or backends.default_image())


def _require_plain_machine(wish: Wish) -> None:
    if wish.sidecars or wish.host_aliases:
        raise Unmet("This hub's sandboxes have no sidecars or host aliases.")
    if not re.fullmatch(r"([\d.]+:\d+(\.\d+)?)?", wish.machine_size):
        raise Unmet(f"This hub has no machine {wish.machine_size!r}. Its sandboxes have no GPU.")


def _image(wanted: str) -> str:
    """The image to run, or nothing where the hub's own programs stand in for it."""
    if settings.DOCKER_HOST and _is_among(wanted, settings.SANDBOX_IMAGES):
        return wanted
    if _is_among(wanted, settings.PLAIN_IMAGES):
        return ""
    raise Unmet(
        f"This hub does not run the image {wanted!r}. Its operator can allow it with Docker and "
        "ROLLYARD_SANDBOX_IMAGES, or let the hub's programs stand in with ROLLYARD_PLAIN_IMAGES."
    )


def _is_among(image: str, patterns: list[str]) -> bool:
    """A pattern with no tag matches every tag."""
    short = image.removeprefix("docker.io/").removeprefix("library/")
    names = {image, short, re.sub(r"(:[^/@]*)?(@.*)?\Z", "", short, count=1)}
    return any(fnmatch.filter(names, pattern) for pattern in patterns)


def _shortfalls(wish: Wish, spec: Spec) -> list[str]:
    megabytes = float(wish.machine_size.partition(":")[2] or 0) * 1024
    writable = ", ".join([APP, "/tmp", *spec.scratch])
    found = {
        f"The hub's own programs stood in for the image {wish.image}.": not spec.image,
        f"Only {writable} could be written to, and they began empty.": _in_container(spec),
        "It had no network.": not wish.block_network and _isolates(spec),
        "It was not isolated from the hub's machine or its network.": not _isolates(spec),
        f"It had {settings.EPISODE_MEMORY_MB:,} MB of memory, not {megabytes:,.0f}.": (
            megabytes > settings.EPISODE_MEMORY_MB
        ),
    }
    return [shortfall for shortfall, holds in found.items() if holds]


def _isolates(spec: Spec) -> bool:
    return backends.for_image(spec.image).isolates


def _variables(spec: Spec) -> dict[str, str]:
    if _in_container(spec):
        return {}
    folders = [str(Path(BASE_PYTHON).parent), "/usr/local/bin", "/usr/bin", "/bin"]
    return {"PATH": ":".join(dict.fromkeys(folders)), "HOME": "/root"}


def _mount(bucket: Bucket, release: Release, spec: Spec) -> list[str]:
    if not _isolates(spec):
        raise Unmet("Without isolation, the hub cannot mount a bucket.")
    target = posixpath.normpath(f"/{bucket.mount_path.lstrip('/')}")
    if target in ("/", "/tmp") or target.split("/")[1] in (*machine.SYSTEM, "rollyard"):
        raise Unmet(f"A bucket cannot be mounted at {target}.")
    spec.orders.options["mount_path"] = target
    if not (source := _data_folder(release, bucket.only_dir or "")):
        return [f"The release has no data folder, so {target} was empty."]
    spec.mounts = [Mount(str(source), target if _in_container(spec) else DATA)]
    spec.orders.idle_seconds = min(spec.orders.idle_seconds, IDLE_SECONDS_WITH_DATA)
    spec.release = release.id.hex
    return []


def _data_folder(release: Release, only_dir: str) -> Path | None:
    """An episode's /orwd_data may hold the whole release. A bucket holds no grader unasked."""
    app, data = release.folder / "app", release.folder / "data"
    if part := posixpath.normpath(f"/{only_dir}").strip("/"):
        if not (data / part).is_dir():
            named = "" if release.manifest.has_answers else f": {only_dir}"  # It may be private.
            raise Unmet(f"The release's data lacks the folder to mount{named}.")
        return data / part
    if release.manifest.data or (app / "orwd_data").is_dir():
        return data
    return app / "data" if (app / "data").is_dir() else None
