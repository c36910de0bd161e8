"""What the runner hosts: its own formats, each with a `Package`, and other `frameworks`."""

import importlib
import importlib.util

from .. import seeding
from ..wire import Json
from .base import Package, Session

__all__ = ["Package", "Session", "import_libraries", "load"]

OWN = ("ors", "table", "shell", "verifier")


def load(format: str, entry: str, options: Json) -> Package:
    seeding.seed_import()
    package: Package
    if format in OWN:
        package = importlib.import_module(f".{format}", __name__).Package(entry, options)
    else:
        from .frameworks import find, hosting

        package = hosting.Package(find(format), entry, options)
    seeding.adopt_generators()
    return package


def import_libraries(modules: list[str]) -> None:
    for module in modules:
        if importlib.util.find_spec(module.partition(".")[0]):
            importlib.import_module(module)
