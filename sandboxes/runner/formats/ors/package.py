"""The classes of one `server.py`."""

import functools
import importlib.metadata
from collections.abc import Callable, Iterator

from ... import wire
from ...faults import Mistake
from ...wire import Json
from .loading import environment_classes
from .session import Session
from .variant import Variant


class Package:
    def __init__(self, entry: str) -> None:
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
                for index in range(len(listing or ())):
                    yield _task_record(variant, split, index)

    def task(self, variant: str, split: str, index: int) -> Json:
        return self.variants[variant].task(split, index)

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
            {**split, "count": variant.count(name), "listed": variant.listings[name] is not None}
            for name, split in variant.splits.items()
        ],
    }


def _task_record(variant: Variant, split: str, index: int) -> Json:
    try:
        task = variant.task(split, index)
        wire.encode(task)
    except (TypeError, ValueError) as error:
        raise Mistake(f"Task {index} of {split!r} is not valid JSON: {error}") from None
    return {"type": "task", "variant": variant.name, "split": split, "index": index, "task": task}
