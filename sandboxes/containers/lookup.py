"""The images that this node's engine has."""

from __future__ import annotations

import contextlib
import posixpath
from typing import NamedTuple

from django.conf import settings

from sandboxes.containers import dockerpy, engine
from sandboxes.containers.names import IMAGE_NAME


class NoImage(OSError):
    """As with a program that is not installed, to try again will not help."""


class Found(NamedTuple):
    id: str
    size: int
    path: str
    volumes: list[str]


def client() -> contextlib.AbstractContextManager[dockerpy.APIClient]:
    if not settings.DOCKER_HOST:
        raise NoImage(
            "It needs a Docker engine, and this hub has none. "
            "Its operator can name one with ROLLYARD_DOCKER_HOST."
        )
    if not settings.DOCKER_HOST.startswith("unix://"):
        raise NoImage("ROLLYARD_DOCKER_HOST must be a socket on this machine: unix:///PATH.")
    return engine.connected(settings.DOCKER_HOST)


def find(name: str) -> Found | None:
    if not IMAGE_NAME.fullmatch(name):
        raise NoImage(f"{name[:100]!r} is not the name of an image.")
    with client() as connection:
        try:
            found = connection.inspect_image(name)  # type: ignore[no-untyped-call]
        except dockerpy.errors.NotFound:
            return None
        except dockerpy.errors.APIError as refusal:
            raise NoImage(f"Docker says of {name!r}: {refusal.explanation}") from None
    # The engine also takes the first digits of an id, which would lead to other owners' images.
    digits, own = (text.removeprefix("sha256:") for text in (name, found["Id"]))
    if own.startswith(digits) and own != digits:
        return None
    config = found.get("Config") or {}
    variables = dict(pair.partition("=")[::2] for pair in config.get("Env") or ())
    volumes = [posixpath.normpath(f"/{path.lstrip('/')}") for path in config.get("Volumes") or ()]
    return Found(found["Id"], found["Size"], variables.get("PATH", ""), volumes)


def require(name: str) -> Found:
    if image := find(name):
        return image
    raise NoImage(f"The hub's Docker engine has no image {name!r}. Its operator can pull it.")
