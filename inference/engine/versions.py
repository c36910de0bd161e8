"""The weights that an engine serves, by the names that requests ask for."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from inference.engine import addresses
from inference.engine.shapes import CannotServe, Version, invalid
from rollyard import HubError

Kind = Literal["adapter", "checkpoint"]
# Gives what the model's side needs to run a folder's weights. Raises `CannotServe`.
Reader = Callable[[Path], object]


class Versions:
    """A request holds its version, so neither unloading nor replacing one changes its reply."""

    def __init__(self, name: str, readers: Mapping[Kind, Reader]) -> None:
        self.base = Version(name, name, int(time.time()))
        # Callers may load what is under this folder. None lets them load and unload nothing.
        self.root: Path | None = None
        self._readers = readers
        self._base_names = name, addresses.short_name(name)
        self._loaded: dict[str, Version] = {}
        self._loads: Counter[str] = Counter()
        self._changing = asyncio.Lock()

    @property
    def listed(self) -> list[Version]:
        return [self.base, *self._loaded.values()]

    def find(self, asked: str | None) -> Version:
        """Answering to any name would let a wrong port put one model's score under another's."""
        if not asked or asked in self._base_names:
            return self.base
        if version := self._loaded.get(asked):
            return version
        detail = f"The model {asked[:100]!r} does not exist here."
        hint = f"This engine serves {self.base.name!r}. Give a hub that id with --served-as."
        raise HubError(404, "model_not_found", detail, hint)

    def preload(self, name: str, folder: Path) -> None:
        """An adapter that the operator names at the start. Raises `CannotServe`."""
        try:
            self._check_free(name, replace=False)
            self._add(name, self._read("adapter", folder))
        except HubError as error:
            raise CannotServe(str(error)) from None

    async def load(self, kind: Kind, name: str, path: str, *, replace: bool) -> None:
        folder = self._confined(path)
        async with self._changing:
            self._check_free(name, replace=replace)
            self._add(name, await asyncio.to_thread(self._read, kind, folder))

    async def unload(self, name: str) -> None:
        self._require_root()
        async with self._changing:
            if self.find(name) is self.base:
                raise invalid("The base model cannot be unloaded.")
            del self._loaded[name]

    def _add(self, name: str, weights: object) -> None:
        self._loads[name] += 1
        label = name if self._loads[name] == 1 else f"{name}@{self._loads[name]}"
        self._loaded[name] = Version(name, label, int(time.time()), weights, self._loads.total())

    def _read(self, kind: Kind, folder: Path) -> object:
        try:
            return self._readers[kind](folder)
        except CannotServe as error:
            raise HubError(400, "bad_weights", f"The {kind} in {folder} {error}") from None

    def _check_free(self, name: str, *, replace: bool) -> None:
        if name in self._base_names:
            raise invalid(f"{name!r} is the base model's name.", "Choose another.")
        if name in self._loaded and not replace:
            raise invalid(f"{name!r} is already loaded.", "Give each version a new name.")

    def _require_root(self) -> Path:
        if self.root is None:
            hint = "Start it with --load-from FOLDER."
            raise HubError(403, "loading_is_off", "This engine's weights are fixed.", hint)
        return self.root.resolve()

    def _confined(self, path: str) -> Path:
        root = self._require_root()
        try:
            folder = (root / path).resolve()
            if folder.is_relative_to(root) and folder.is_dir():
                return folder
        except (OSError, RuntimeError, ValueError):
            pass
        raise HubError(404, "no_such_folder", f"{path[:200]!r} is no folder under --load-from.")
