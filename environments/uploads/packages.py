"""What an upload holds, told from its own bytes. No author's code runs here."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, cast

from django.conf import settings
from django.core.files import File

from environments import manifest as manifests
from environments.archives import Archive, BadArchive, Contents
from environments.manifest import MANIFEST, PYPROJECT, BadManifest, Manifest
from environments.texts import decode
from environments.uploads import formats, frameworks, metadata
from environments.uploads.metadata import Label, Metadata
from rollyard import HubError

_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.)")  # As a browser names a second download.
_ARCHIVE_SUFFIX = re.compile(r"( \(\d+\))?\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_SIDE_FOLDERS = ("test/", "tests/", "example/", "examples/", "doc/", "docs/")


@dataclass
class Package:
    upload: "File[bytes]"
    sha256: str
    size: int
    contents: Contents
    # Of a wheel or an sdist.
    metadata: Metadata | None
    manifest: Manifest = field(default_factory=Manifest)
    has_manifest: bool = False
    # What is wrong with its manifest or its entry. Raised once it is known whose version that is.
    refusal: HubError | None = None

    @property
    def name(self) -> str:
        return self.manifest.name or _ARCHIVE_SUFFIX.sub("", self.upload.name or "")

    @property
    def readme(self) -> str:
        own = decode(self.contents.texts.get("readme.md", b""), "replace")
        return (self.metadata and self.metadata.readme) or own

    @property
    def is_library(self) -> bool:
        return self.metadata is not None and not self.manifest.entry

    @property
    def entry_sha256(self) -> str:
        return self.contents.hashes.get(self.manifest.entry, "")


def read(upload: "File[bytes]", label: Label | None = None) -> Package:
    """With a label, the upload must be that wheel or sdist."""
    file, largest = cast(IO[bytes], upload), settings.LARGEST_RELEASE_BYTES
    with _refusals():
        archive = Archive(file, largest)
        contents = archive.inspect()
        label = label or _label(_COPY_NUMBER.sub("", upload.name or ""), contents)
        described = metadata.read(file, largest, label) if label else None
    package = Package(upload, digest_of(upload, hashlib.sha256()), file.tell(), contents, described)
    try:
        with _refusals():
            _find_environment(package, archive)
    except HubError as refusal:
        if not described:
            raise
        package.refusal = refusal
    if described:
        _fill_in(package.manifest, described)
    return package


def digest_of(upload: "File[bytes]", digest: "hashlib._Hash | hashlib.blake2b") -> str:
    upload.seek(0)
    while chunk := upload.read(1024 * 1024):
        digest.update(chunk)
    return digest.hexdigest()


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except BadArchive as error:
        hint = error.hint or "Pack the folder again, or let `rollyard publish` do it."
        raise HubError(400, "bad_archive", str(error), hint) from None
    except BadManifest as error:
        hint = "Correct the manifest or the package, and publish it again."
        raise HubError(400, "bad_manifest", str(error), hint) from None


def _label(filename: str, contents: Contents) -> Label | None:
    if filename.endswith(metadata.WHEEL):
        return metadata.label(filename)
    with contextlib.suppress(HubError):  # Any other tarball is a folder that somebody packed.
        if "PKG-INFO" in contents.hashes:
            return metadata.label(filename)
    return None


def _find_environment(package: Package, archive: Archive) -> None:
    paths, texts = package.contents.paths, package.contents.texts
    inner = _named(MANIFEST, [path for path in paths if "/" in path])
    at_top = _has_manifest(texts)
    package.has_manifest = at_top or bool(inner)
    if inner and not at_top:
        manifest = _inner_manifest(package.contents, archive, inner)
    else:
        manifest = manifests.read(texts)
    upload = frameworks.Upload(archive, package.metadata, manifest.dependencies)
    if not (manifest.format or manifest.entry):
        manifest.format = frameworks.recognise(upload, is_distribution=bool(package.metadata))
    formats.check_shaping(manifest, paths)
    if manifest.framework:
        package.manifest = formats.complete_for_framework(manifest, upload)
        return
    if package.metadata:
        manifest.entry = _distributed_entry(manifest.entry, paths)
        if not manifest.entry and not package.has_manifest:
            return  # A library.
    package.manifest = formats.complete(manifest, paths)
    if at_top:
        _refuse_unread(package.manifest, inner)


def _named(name: str, paths: list[str]) -> list[str]:
    """The files of that name, other than those of tests, examples and documentation."""
    found = (path for path in paths if path.rpartition("/")[2] == name)
    return [path for path in found if not path.startswith(_SIDE_FOLDERS)]


def _distributed_entry(declared: str, paths: list[str]) -> str:
    if declared:
        return declared if declared in paths else declared.removeprefix("src/")  # As wheels do.
    servers = _named(formats.DEFAULT_ENTRY, paths)
    if formats.DEFAULT_ENTRY in servers:
        return formats.DEFAULT_ENTRY
    return servers[0] if len(servers) == 1 else ""


def _has_manifest(texts: dict[str, bytes]) -> bool:
    tools = manifests.parse_toml(PYPROJECT, texts.get(PYPROJECT, b"")).get("tool")
    return MANIFEST in texts or (isinstance(tools, dict) and "rollyard" in tools)


def _inner_manifest(contents: Contents, archive: Archive, found: list[str]) -> Manifest:
    """One inside the Python package, where a wheel keeps it. Its paths start from its folder."""
    if len(found) > 1:
        raise BadManifest(f"Both {found[0]} and {found[1]} exist. Keep one.")
    manifest = manifests.read(contents.texts | {MANIFEST: archive.read(found[0])})
    folder = PurePosixPath(found[0]).parent
    named = manifest.entry or ("" if manifest.framework else formats.DEFAULT_ENTRY)
    if (entry := str(folder / named)) in contents.hashes:
        manifest.entry = entry
    data = folder / manifest.data
    if manifest.data and any(path.startswith(f"{data}/") for path in contents.hashes):
        manifest.data = str(data)
    return manifest


def _refuse_unread(manifest: Manifest, inner: list[str]) -> None:
    """A second manifest beside the entry may name private fields, which nobody would hide."""
    for path in inner:
        if manifest.entry.startswith(path.removesuffix(MANIFEST)):
            raise BadManifest(f"There is a manifest at the top, and another at {path}. Keep one.")


def _fill_in(manifest: Manifest, described: Metadata) -> None:
    """The metadata's name and version win, being those that pip goes by."""
    owner, slash, _ = manifest.name.rpartition("/")
    manifest.name = owner + slash + described.label.name
    manifest.version = str(described.label.version)
    manifest.description = manifest.description or described.summary[:500]
    manifest.dependencies = list(dict.fromkeys([*described.dependencies, *manifest.dependencies]))
