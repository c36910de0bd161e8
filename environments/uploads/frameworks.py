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
from environments.archives.reading import LARGEST_TEXT
from environments.manifest import PYPROJECT, BadManifest, Harness, Manifest
from environments.texts import decode
from environments.uploads.metadata import Metadata
from sandboxes.runner.formats import frameworks
from sandboxes.runner.formats.frameworks.base import Plan, Unfit

_ORS_SDKS = {"ors-sdk", "openreward"}
_NAME = re.compile(r"(?:-e\s+)?([A-Za-z0-9][\w.-]*)")


class Upload:
    """What a format may ask of a package."""

    def __init__(self, archive: Archive, metadata: Metadata | None, added: list[str]) -> None:
        self._archive, self._metadata, self._added = archive, metadata, added
        self._members = {member.path: member for member in archive.members}
        self._texts: dict[tuple[str, int], str] = {}
        self.paths = sorted(self._members)
        self.name = metadata.label.name if metadata else str(self._project.get("name", ""))
        self.requires = _ranges(self._declared())

    def text(self, path: str, most: int = LARGEST_TEXT) -> str:
        if (member := self._members.get(path)) is None:
            return ""
        if (path, most) not in self._texts:
            head = self._archive.head(member, min(most, LARGEST_TEXT))
            self._texts[path, most] = decode(head, "replace")
        return self._texts[path, most]

    def allows(self, dependency: str, version: str) -> bool:
        return SpecifierSet(self.requires.get(dependency, "")).contains(version, prereleases=True)

    @functools.cached_property
    def _project(self) -> dict[str, Any]:
        table = manifests.parse_toml(PYPROJECT, self.text(PYPROJECT).encode()).get("project")
        return table if isinstance(table, dict) else {}

    def _declared(self) -> list[str]:
        own = self._metadata.dependencies if self._metadata else self._project.get("dependencies")
        listed = [line.partition(" #")[0] for line in self.text("requirements.txt").splitlines()]
        return [*map(str, own if isinstance(own, list) else ()), *listed, *self._added]


def recognise(upload: Upload) -> str:
    """The framework that a package is written for, if any."""
    serves = any(path.endswith("/server.py") for path in upload.paths)
    if "server.py" in upload.paths or (serves and _ORS_SDKS & upload.requires.keys()):
        return ""  # ORS environments often wrap another framework.
    return next(
        (name for name in frameworks.CLASSES if frameworks.find(name).recognises(upload)), ""
    )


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
