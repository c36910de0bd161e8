"""Where a package says what it depends on."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from packaging.metadata import parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from environments.manifest import PYPROJECT, BadManifest, Manifest, parse_toml
from environments.texts import decode

_INDEX_OPTION = re.compile(r"^\s*(?:-i|-f|--(?:extra-)?index-url|--find-links)[ =].*$", re.M)
_SDK_IMPORT = re.compile(rb"^\s*(?:from|import)\s+(ors|openreward)\b", re.M)
_SDK_PACKAGES = {b"ors": "ors-sdk", b"openreward": "openreward"}


def declaration(app: Path, manifest: Manifest) -> PurePosixPath | None:
    """The file that lists the package's own dependencies: beside its entry, or at its top."""
    for folder in dict.fromkeys([PurePosixPath(manifest.entry).parent, PurePosixPath()]):
        if (app / folder / "requirements.txt").is_file():
            return folder / "requirements.txt"
        pyproject = app / folder / PYPROJECT
        if pyproject.is_file() and "project" in parse_toml(PYPROJECT, pyproject.read_bytes()):
            return folder / PYPROJECT
    return None


def python(app: Path, manifest: Manifest) -> SpecifierSet:
    """Its `requires-python`. One that is malformed counts as none, as it does for pip."""
    with contextlib.suppress(InvalidSpecifier):
        return SpecifierSet(next(filter(None, _python_ranges(app, manifest)), "")[:200])
    return SpecifierSet()


def _python_ranges(app: Path, manifest: Manifest) -> Iterator[str]:
    for path in (*app.glob("*.dist-info/METADATA"), app / "PKG-INFO"):
        with contextlib.suppress(OSError, AssertionError, ValueError):
            yield parse_email(path.read_bytes())[0].get("requires_python", "")
    for folder in (PurePosixPath(manifest.entry).parent, PurePosixPath()):
        with contextlib.suppress(OSError, BadManifest):
            project = parse_toml(PYPROJECT, (app / folder / PYPROJECT).read_bytes()).get("project")
            yield str(project.get("requires-python", "")) if isinstance(project, dict) else ""


def index_options(file: Path) -> list[str]:
    """The author's own indexes, which the lock has to name too."""
    if file.name == PYPROJECT:
        return []
    return [line.strip() for line in _INDEX_OPTION.findall(decode(file.read_bytes(), "replace"))]


def imported_sdks(app: Path) -> list[str]:
    """For a package that declares nothing: it needs at least the SDK that it imports."""
    sources = (path.read_bytes() for path in app.rglob("*.py") if path.is_file())
    return sorted(
        {_SDK_PACKAGES[name] for source in sources for name in _SDK_IMPORT.findall(source)}
    )
