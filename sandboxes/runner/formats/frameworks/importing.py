"""Import an author's module from the release's files."""

import importlib
import os
import sys
from pathlib import Path, PurePosixPath
from types import ModuleType


def add_roots(*folders: Path) -> None:
    """Make these importable, then the release's top and its `src`, as installing it would."""
    roots = [str(root) for root in (*folders, Path.cwd(), Path.cwd() / "src") if root.is_dir()]
    sys.path[:0] = [root for root in dict.fromkeys(roots) if root not in sys.path]
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*roots, *inherited]))


def import_file(entry: str) -> ModuleType:
    """As a member of the package that it lies in, if there is one."""
    path = Path.cwd() / entry
    top = next(folder for folder in path.parents if not _is_package(folder))
    add_roots(top)
    parts = PurePosixPath(path.relative_to(top)).with_suffix("").parts
    return importlib.import_module(".".join(parts).removesuffix(".__init__"))


def _is_package(folder: Path) -> bool:
    return Path.cwd() in folder.parents and (folder / "__init__.py").exists()
