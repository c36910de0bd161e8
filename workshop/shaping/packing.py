"""A release's files as a new upload, with a shaping function and a manifest that names it."""

import itertools
import stat
import zipfile
from collections.abc import Iterable
from typing import IO, Any

import tomlkit
from django.conf import settings

from environments.archives import Archive
from environments.contents.packs import WRAPPER
from environments.copies import fetching
from environments.manifest import MANIFEST, PYPROJECT
from environments.models import Release
from environments.texts import decode
from environments.uploads.slots import Slot
from workshop import manifests


def pack(release: Release, slot: Slot, code: str, credit: str, target: IO[bytes]) -> None:
    with (
        fetching.archive(release) as path,
        path.open("rb") as source,
        zipfile.ZipFile(target, "w") as packed,
    ):
        archive = Archive(source, settings.LARGEST_RELEASE_BYTES)
        file = release.manifest.shaping or _free_name(archive)
        manifest_path, document, table = _manifest(release, archive)
        table.update(name=slot.name, version=slot.version, shaping=file)
        written = {file: f"# {credit}\n{code}", manifest_path: tomlkit.dumps(document)}
        for member in archive.members:
            if member.path not in written:
                _add(packed, member.path, archive.chunks(member), member.executable)
        for name, text in written.items():
            _add(packed, name, [text.encode()])


def _free_name(archive: Archive) -> str:
    taken = {member.path.lower() for member in archive.members}
    names = itertools.chain(["shaping.py"], (f"shaping_{n}.py" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _manifest(release: Release, archive: Archive) -> tuple[str, tomlkit.TOMLDocument, Any]:
    """The file, its document and the table in it. The author's own is edited, comments and all."""
    texts = archive.inspect().texts
    project = tomlkit.parse(decode(texts.get(PYPROJECT, b"")))
    if isinstance(tools := project.get("tool"), dict) and "rollyard" in tools:
        return PYPROJECT, project, tools["rollyard"]
    # A wheel's dependencies are in its metadata, and this upload is no wheel.
    is_wheel = any(member.path.endswith(".dist-info/WHEEL") for member in archive.members)
    if MANIFEST in texts and not is_wheel:
        document = tomlkit.parse(decode(texts[MANIFEST]))
    else:
        document = tomlkit.parse(manifests.text_of(release.manifest_data))
    return MANIFEST, document, document


def _add(
    packed: zipfile.ZipFile, path: str, chunks: Iterable[bytes], executable: bool = False
) -> None:
    info = zipfile.ZipInfo(f"{WRAPPER}/{path}")
    info.compress_type = zipfile.ZIP_DEFLATED
    info.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
    with packed.open(info, "w", force_zip64=True) as file:
        file.writelines(chunks)
