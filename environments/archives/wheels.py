"""What a wheel must be, beyond a safe zip."""

import base64
import configparser
import csv
import hashlib
import io
import re
from typing import IO

from packaging.utils import canonicalize_name, canonicalize_version

from environments.archives import unambiguous
from environments.archives.members import LARGEST_DIRECTORY, BadArchive, Member
from environments.archives.reading import Archive

ALGORITHMS = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b"}
LARGEST_ENTRY_POINTS = 64 * 1024


def verify(file: IO[bytes], largest: int, name: str, version: str) -> tuple[bytes, list[str]]:
    """Return its METADATA, and every path that pip would install."""
    unambiguous.check(file)
    archive = Archive(file, largest, verbatim=True)
    paths = [member.path for member in archive.members]
    folder = _dist_info(paths, name, version)
    if not re.search(rb"(?im)^Wheel-Version: *1\.", archive.read(f"{folder}/WHEEL")):
        raise BadArchive(f"{folder}/WHEEL does not give a Wheel-Version of 1.x.")
    metadata = archive.read(f"{folder}/METADATA")
    if (entry_points := f"{folder}/entry_points.txt") in paths:
        _check_scripts(archive.read(entry_points, LARGEST_ENTRY_POINTS))
    _check_record(archive, f"{folder}/RECORD")
    return metadata, paths


def _dist_info(paths: list[str], name: str, version: str) -> str:
    tops = {path.partition("/")[0] for path in paths}
    folders = [top for top in tops if top.lower().endswith(".dist-info")]
    if len(folders) != 1:
        raise BadArchive(f"A wheel has one .dist-info folder, and this has {len(folders)}.")
    named, _, numbered = folders[0].removesuffix(".dist-info").rpartition("-")
    same_version = canonicalize_version(numbered) == canonicalize_version(version)
    if canonicalize_name(named) != name or not same_version:
        raise BadArchive(f"The wheel is named for {name} {version}, and holds {folders[0]}.")
    return folders[0]


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _check_scripts(content: bytes) -> None:
    """An installer makes a file of each script's name."""
    groups = _EntryPoints(delimiters="=", interpolation=None, default_section="")
    try:
        # Indented or not, each line is an entry to some installer.
        groups.read_file(line.strip() for line in content.decode().splitlines())
    except (configparser.Error, UnicodeError) as error:
        raise BadArchive(f"entry_points.txt is malformed: {str(error)[:200]!r}.") from None
    for group in groups.sections():
        if group.strip() in ("console_scripts", "gui_scripts"):
            for script in groups[group]:
                if re.search(r"[/\\:]|^\.*$", script):
                    raise BadArchive(f"The script {script[:200]!r} has a path for a name.")


def _check_record(archive: Archive, path: str) -> None:
    recorded = _rows(archive.read(path, LARGEST_DIRECTORY))
    unhashed = {path, f"{path}.jws", f"{path}.p7s"}
    members = [member for member in archive.members if member.path not in unhashed]
    if odd := (recorded.keys() - unhashed) ^ {member.path for member in members}:
        raise _mismatch(f"{min(odd)[:200]!r} is in only one of them")
    for member in members:
        _check_file(archive, member, *recorded[member.path])


def _rows(record: bytes) -> dict[str, tuple[str, str]]:
    try:
        rows = filter(None, csv.reader(io.StringIO(record.decode(), newline="")))
        return {path: (digest, size) for path, digest, size in rows if not path.endswith("/")}
    except (csv.Error, ValueError):
        raise BadArchive("RECORD is not rows of a path, a hash and a size.") from None


def _check_file(archive: Archive, member: Member, digest: str, size: str) -> None:
    algorithm, _, expected = digest.partition("=")
    if algorithm not in ALGORITHMS:
        raise _mismatch(f"it gives {member.path!r} no SHA-256 or stronger hash")
    content, length = hashlib.new(algorithm), 0
    for chunk in archive.chunks(member):
        content.update(chunk)
        length += len(chunk)
    found = base64.urlsafe_b64encode(content.digest()).decode()
    if found.rstrip("=") != expected.rstrip("=") or size not in ("", str(length)):
        raise _mismatch(f"{member.path!r} has another hash or size")


def _mismatch(how: str) -> BadArchive:
    return BadArchive(
        f"The wheel does not match its RECORD: {how}.", "Build it again instead of editing it."
    )
