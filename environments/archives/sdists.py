"""What a source distribution must be, beyond a safe tar archive."""

import zipfile
from typing import IO

from environments.archives.members import BadArchive
from environments.archives.reading import Archive


def verify(file: IO[bytes], largest: int) -> bytes:
    """Return its PKG-INFO."""
    file.seek(0)
    if file.read(2) != b"\x1f\x8b":
        raise BadArchive("An sdist is a gzipped tar archive, and this is not gzipped.")
    if zipfile.is_zipfile(file):
        raise BadArchive("The file is both a zip and a tar archive.")
    archive = Archive(file, largest, verbatim=True)
    parts = [member.path.partition("/") for member in archive.members]
    if len({(top, slash) for top, slash, _ in parts}) != 1 or not parts[0][1]:
        raise BadArchive("An sdist holds one top folder, and nothing beside it.")
    return archive.read(f"{parts[0][0]}/PKG-INFO")
