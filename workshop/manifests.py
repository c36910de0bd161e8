"""A manifest that the hub writes, for a release that it derives from another."""

from collections.abc import Mapping
from typing import Any

import msgspec
import tomlkit

from environments.manifest import Manifest


def text_of(table: Mapping[str, Any]) -> str:
    """With only what differs from the defaults."""
    return tomlkit.dumps(_beyond(table, msgspec.to_builtins(Manifest())))


def _beyond(table: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in table.items() if value != defaults.get(key)}
    return {
        key: _beyond(value, defaults.get(key) or {}) if isinstance(value, dict) else value
        for key, value in changed.items()
    }
