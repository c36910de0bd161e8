"""The environment formats that the runner hosts. Each is a module with a `Package` class."""

import importlib

from .. import seeding
from ..wire import Json
from .base import Package, Session

__all__ = ["Package", "Session", "load"]


def load(format: str, entry: str, options: Json) -> Package:
    package: Package = importlib.import_module(f".{format}", __name__).Package(entry, options)
    seeding.adopt_generators()
    return package
