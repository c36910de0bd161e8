"""Import a folder by the name that it had where it was copied from."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


def add(name: str, folder: Path) -> None:
    """It wins over an installed package of that name. Nothing runs until it is imported."""
    sys.meta_path.insert(0, _Finder(name, folder))


class _Finder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if self.name.startswith(f"{name}."):
            return PathFinder.find_spec(name, path) or _namespace(name, [])
        if name != self.name:
            return None
        if (start := self.folder / "__init__.py").exists():
            return importlib.util.spec_from_file_location(name, start)
        return _namespace(name, [str(self.folder)])


def _namespace(name: str, folders: list[str]) -> ModuleSpec:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = folders
    return spec
