"""Turn an upload into a release that awaits its build. No author's code runs here."""

import re
from typing import IO, cast

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from packaging.utils import canonicalize_version
from packaging.version import InvalidVersion, Version

from accounts import access, activity
from accounts.models import Owner, Role, User
from accounts.names import normalise, validate_name
from environments import formats, sharing
from environments import manifest as manifests
from environments.archives import Archive, BadArchive, Contents
from environments.manifest import BadManifest, Manifest
from environments.models import Environment, Release
from environments.texts import decode
from jobs import lifecycle
from rollyard import HubError

DEFAULT_VERSION = "0.1.0"
ARCHIVE_SUFFIX = re.compile(r"( \(\d+\))?\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)


def publish(
    user: User, upload: "File[bytes]", name: str = "", version: str = "", private: bool = False
) -> Release:
    contents = _inspect(upload)
    manifest = _manifest(contents)
    owner, name = _name(user, name or manifest.name or ARCHIVE_SUFFIX.sub("", upload.name or ""))
    version = _version(version or manifest.version or DEFAULT_VERSION)
    archive = _store(upload, contents)
    with transaction.atomic():
        environment = _environment(user, owner, name, private)
        if same := _same_release(environment, version, contents):
            return same
        release = Release.objects.create(
            environment=environment,
            version=version,
            canonical_version=canonicalize_version(version),
            published_by=user,
            digest=contents.digest,
            size=contents.size,
            archive=archive,
            manifest_data=msgspec.to_builtins(manifest),
            readme=decode(contents.texts.get("readme.md", b""), "replace").replace("\0", ""),
            format=manifest.format,
            task_type=manifest.task_type,
            tags="".join(f" {tag} " for tag in manifest.tags),
            description=manifest.description.replace("\0", ""),
            job=lifecycle.submit("build", user),
        )
        activity.record(user, "published", release, owner)
        return release


def _inspect(upload: "File[bytes]") -> Contents:
    try:
        return Archive(cast(IO[bytes], upload), settings.LARGEST_RELEASE_BYTES).inspect()
    except BadArchive as error:
        hint = "Publish the folder that holds server.py, or a zip of it."
        raise HubError(400, "bad_archive", str(error), hint) from None


def _manifest(contents: Contents) -> Manifest:
    try:
        return formats.complete(manifests.read(contents.texts), contents.paths)
    except BadManifest as error:
        raise HubError(400, "bad_manifest", str(error)) from None


def _name(user: User, wanted: str) -> tuple[Owner, str]:
    prefix, _, name = wanted.rpartition("/")
    if (owner := Owner.objects.filter(name=normalise(prefix) or user.username).first()) is None:
        raise HubError(403, "forbidden", f"There is no owner {prefix[:100]!r} to publish under.")
    access.require_role(user, owner, Role.WRITER)
    try:
        validate_name(name := normalise(name))
    except ValidationError as error:
        raise HubError(400, "bad_name", error.messages[0], "Publish it under another.") from None
    return owner, name


def _version(wanted: str) -> str:
    try:
        version = Version(wanted[:100])
    except InvalidVersion:
        version = None
    if version is None or version.local or len(str(version)) > 64:
        detail = f"{wanted[:100]!r} is not a valid version."
        raise HubError(400, "bad_version", detail, "Use one like 1.0.0 or 2.1rc1.")
    return str(version)


def _store(upload: "File[bytes]", contents: Contents) -> str:
    name = f"archives/{contents.digest}"
    if default_storage.exists(name) and default_storage.size(name) == upload.size:
        return name
    return default_storage.save(name, upload)


def _environment(user: User, owner: Owner, name: str, private: bool) -> Environment:
    environment, _ = owner.environments.get_or_create(name=name, defaults={"private": private})
    if private and not environment.private:  # Forgetting the flag later must not make it public.
        sharing.set_private(user, environment, True)
    return environment


def _same_release(environment: Environment, version: str, contents: Contents) -> Release | None:
    """The release that these very files already are. A failed one gives its version up."""
    releases = environment.releases.all()
    release = releases.filter(canonical_version=canonicalize_version(version)).first()
    if release is None:
        return None
    if release.status == Release.Status.FAILED:
        release.delete()
        return None
    if release.digest == contents.digest:
        return release
    highest = max(Version(other.version) for other in releases)
    raise HubError(
        409,
        "version_taken",
        f"{release} exists with other files, and a release never changes.",
        f"Publish these as version {highest.major}.{highest.minor}.{highest.micro + 1}.",
    )
