"""Complete the manifest of a package in another framework's format, by asking that format."""

import contextlib
import functools
import re
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from environments import manifest as manifests
from environments.archives import Archive
from environments.archives.members import Member
from environments.archives.reading import LARGEST_TEXT
from environments.manifest import PYPROJECT, BadManifest, Harness, Manifest
from environments.texts import decode
from environments.uploads.metadata import Metadata
from sandboxes.runner.formats import frameworks
from sandboxes.runner.formats.frameworks.base import Plan, Unfit

MOST_SOURCE = 32 * 1024 * 1024
_ORS_IMPORT = re.compile(r"^[ \t]*(?:from|import) +(?:ors|openreward)\b", re.M)
_ORS_SDKS = {"ors-sdk", "openreward"}
_NAME = re.compile(r"(?:-e\s+)?([A-Za-z0-9][\w.-]*)")


class Upload:
    """What a format may ask of a package."""

    def __init__(self, archive: Archive, metadata: Metadata | None, added: list[str]) -> None:
        self._archive, self._metadata, self._added = archive, metadata, added
        self._members = {member.path: member for member in archive.members}
        self._texts: dict[str, str] = {}
        self.paths = sorted(self._members)
        self.name = metadata.label.name if metadata else str(self._project.get("name", ""))
        self.requires = _ranges(self._declared())

    def text(self, path: str, most: int = LARGEST_TEXT) -> str:
        if path.endswith(".py"):
            return self._sources.get(path, "")[:most]
        if path in self._members and path not in self._texts:
            self._texts[path] = self._head(self._members[path])
        return self._texts.get(path, "")[:most]

    def allows(self, dependency: str, version: str) -> bool:
        return SpecifierSet(self.requires.get(dependency, "")).contains(version, prereleases=True)

    @functools.cached_property
    def _sources(self) -> dict[str, str]:
        """Read in the archive's order, since each seek back unpacks a tarball from its start."""
        found, size = {}, 0
        for member in self._archive.members:
            if member.path.endswith(".py") and size < MOST_SOURCE:
                found[member.path] = text = self._head(member)
                size += len(text) + 4096
        return found

    def _head(self, member: Member) -> str:
        return decode(self._archive.head(member, LARGEST_TEXT), "replace")

    @functools.cached_property
    def _project(self) -> dict[str, Any]:
        table = manifests.parse_toml(PYPROJECT, self.text(PYPROJECT).encode()).get("project")
        return table if isinstance(table, dict) else {}

    def _declared(self) -> list[str]:
        own = self._metadata.dependencies if self._metadata else self._project.get("dependencies")
        listed = [line.partition(" #")[0] for line in self.text("requirements.txt").splitlines()]
        return [*map(str, own if isinstance(own, list) else ()), *listed, *self._added]


def recognise(upload: Upload, *, is_distribution: bool) -> str:
    """The framework that a package is written for, if any."""
    if _is_ors(upload):  # Which often wraps another framework.
        return ""
    for format in frameworks.CLASSES:
        kind = frameworks.find(format)
        # A library may well hold an example, or a template.
        if (_depends_on(upload, kind.distribution) or not is_distribution) and kind.recognises(
            upload
        ):
            return format
    return ""


def _is_ors(upload: Upload) -> bool:
    if not any(path.endswith("/server.py") for path in upload.paths):
        return "server.py" in upload.paths
    sources = (upload.text(path) for path in upload.paths if path.endswith(".py"))
    is_declared = "server.py" in upload.paths or bool(_ORS_SDKS & upload.requires.keys())
    return is_declared or any(map(_ORS_IMPORT.search, sources))


def _depends_on(upload: Upload, distribution: str) -> bool:
    return bool(distribution) and any(name.startswith(distribution) for name in upload.requires)


def complete(manifest: Manifest, upload: Upload) -> None:
    try:
        plan = frameworks.find(manifest.format).plan(upload, manifest.entry)
    except Unfit as unfit:
        raise BadManifest(f"As {manifest.format}, this cannot be hosted. {unfit}") from None
    manifest.entry = plan.entry
    manifest.dependencies = list(dict.fromkeys([*manifest.dependencies, *plan.dependencies]))
    _fill_gaps(manifest, plan)
    tasks = manifest.tasks
    hidden = (name for name in plan.private if name not in tasks.public)
    tasks.private = list(dict.fromkeys([*tasks.private, *hidden]))


def _fill_gaps(manifest: Manifest, plan: Plan) -> None:
    harness, verifier = manifest.harness, manifest.verifier
    gaps: list[tuple[object, str, object]] = [
        (manifest, "python", ""),
        (manifest, "task_type", "other"),
        (harness, "max_steps", Harness().max_steps),
        (harness, "step_timeout", Harness().step_timeout),
        (verifier, "total", "sum"),
        (manifest.state, "clock", None),
    ]
    if not verifier.parts:  # Which would add to the range.
        gaps.append((verifier, "range", None))
    for table, key, default in gaps:
        if getattr(plan, key) and getattr(table, key) == default:
            setattr(table, key, getattr(plan, key))


def _ranges(lines: list[str]) -> dict[str, str]:
    found: dict[str, SpecifierSet] = {}
    for line in map(str.strip, lines):
        if named := _NAME.match(line):
            name = canonicalize_name(named[1])
            found.setdefault(name, SpecifierSet())
            with contextlib.suppress(InvalidRequirement):
                found[name] &= Requirement(line).specifier
    return {name: str(versions) for name, versions in found.items()}
