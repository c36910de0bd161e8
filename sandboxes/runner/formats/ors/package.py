"""The classes of one `server.py`."""

import contextlib
import functools
import importlib.metadata
import json
import sys
from collections.abc import Callable, Iterator
from operator import methodcaller
from typing import Any

from ... import loopback
from ...faults import Mistake
from ...wire import Json
from .loading import environment_classes
from .session import Session
from .variant import Variant


class Package:
    def __init__(self, entry: str, options: Json) -> None:
        loopback.install()
        variants = map(Variant, environment_classes(entry))
        self.variants = {variant.name: variant for variant in variants}
        # Both SDKs bring pydantic, which writes their models and plain data in one pass.
        to_json = importlib.import_module("pydantic_core").to_json
        self.encode: Callable[[object], bytes] = functools.partial(to_json, inf_nan_mode="null")
        self._rehearse()

    def _rehearse(self) -> None:
        """Fill, once, the caches that the first output of every episode would."""
        for variant in self.variants.values():
            blocks = [variant.types.TextBlock(text="")]
            self.encode(variant.types.ToolOutput(blocks=blocks, metadata={"": 0}, reward=0))

    def describe(self) -> Iterator[Json]:
        for variant in self.variants.values():
            yield {"type": "variant", "variant": _summary(variant)}
            for split, listing in variant.listings.items():
                for index, task in enumerate(listing or ()):
                    place = {"variant": variant.name, "split": split}
                    yield {"type": "task", **place, "task": _as_json(task, split, index)}

    def task(self, variant: str, split: str, index: int) -> Json:
        return _as_json(self.variants[variant].original(split, index), split, index)

    def task_to_play(
        self, variant: str, split: str, index: int, listed: Json | None, difficulty: Any
    ) -> tuple[Any, Json]:
        """What the constructor gets for a start by index, and that task as clients see it.

        It gets the author's own object, as on the SDKs' servers, unless the listing has drifted
        from the one that the release recorded.
        """
        original = self.variants[variant].original(split, index)
        with contextlib.suppress(TypeError, ValueError):  # Arrays do not compare.
            if listed is not None and original in (listed, None):
                return listed, listed
        shown = _as_json(original, split, index)
        return (original, shown) if listed in (shown, None) else (listed, shown)

    def start(self, variant: str, task: Json, secrets: Json, toolset: str | None) -> Session:
        return Session(self.variants[variant], task, secrets, toolset)


def _summary(variant: Variant) -> Json:
    sdk = "openreward" if variant.is_openreward else "ors-sdk"
    return {
        "name": variant.name,
        "sdk": sdk,
        "sdk_version": importlib.metadata.version(sdk),
        "tools": variant.tools,
        "splits": [
            {
                **split,
                "count": variant.count(name),
                "listed": variant.listings[name] is not None,
                "made": variant.is_made(name),
            }
            for name, split in variant.splits.items()
        ],
    }


def _as_json(task: Any, split: str, index: int) -> Json:
    encoder = importlib.import_module("fastapi.encoders").jsonable_encoder
    numpy = sys.modules.get("numpy")
    arrays = dict.fromkeys([numpy.generic, numpy.ndarray], methodcaller("tolist")) if numpy else {}
    try:
        text = json.dumps(encoder(task, custom_encoder=arrays, sqlalchemy_safe=False))
        plain = json.loads(text, parse_constant=lambda _: None)  # pandas' missing value is NaN.
    except (TypeError, ValueError) as error:
        problem = f"is not valid JSON: {error}"
    else:
        if isinstance(plain, dict):
            return plain
        problem = f"is a {type(task).__name__}, not a JSON object."
    raise Mistake(f"Task {index} of {split!r} {problem}", "bad_reset")
