"""Resolve a folder that was copied out of its framework's repository.

It names the checkout around it, as `../../`. The framework's release on the index stands in.
"""

import re
from pathlib import Path, PurePosixPath

from environments.manifest import PYPROJECT, Manifest, parse_toml
from environments.texts import decode

_ABOVE = re.compile(
    r"^\s*(?:-e\s+)?(?:[\w.-]+(?:\[.*\])?\s*@\s*)?((?:\.\./)*\.\.)/?(?:\[.*\])?\s*(?:#.*)?$"
)
_WORD = re.compile(r"[\w-]+")


def detach(app: Path, declared: PurePosixPath) -> list[str]:
    """Change that copy of the package, and return the options that uv needs for the rest."""
    file, depth = app / declared, len(declared.parts) - 1
    if declared.name == PYPROJECT:
        match parse_toml(PYPROJECT, file.read_bytes()):
            case {"tool": {"uv": {"sources": dict(sources)}}}:
                names = (name for name, to in sources.items() if _is_above(_path(to), depth))
                return [f"--no-sources-package={name}" for name in names]
        return []
    lines = decode(file.read_bytes(), "replace").splitlines()
    file.write_text("\n".join(line for line in lines if not _is_above(line, depth)))
    return []


def unneeded(app: Path, declared: PurePosixPath | None, manifest: Manifest) -> tuple[str, ...]:
    """The framework's dependencies to leave out. None if one is named, as they need each other."""
    names = manifest.framework.unneeded if manifest.framework else ()
    own = decode((app / declared).read_bytes(), "replace") if declared else ""
    words = _WORD.findall("\n".join([own, *manifest.dependencies]).lower())
    return () if {*names} & {*words} else names


def _path(source: object) -> str:
    return str(source.get("path", "")) if isinstance(source, dict) else ""


def _is_above(requirement: str, depth: int) -> bool:
    found = _ABOVE.match(requirement)
    return bool(found and found[1].count("..") > depth)
