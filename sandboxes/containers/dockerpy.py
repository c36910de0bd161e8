"""Docker's SDK, imported at its first use. Most hubs have no engine, and need not hold it."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["APIClient", "errors", "types"]

if TYPE_CHECKING:
    from docker import APIClient, errors, types
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return getattr(importlib.import_module("docker"), name)
