"""One ORS class, with everything about it that can be worked out before the first fork."""

import asyncio
import importlib
import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from ... import seeding
from ...wire import Json

SPLIT_TYPES = ("train", "validation", "test")


class Variant:
    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.name: str = cls.name().lower()
        self.base = next(base for base in cls.__mro__ if _is_sdk_base(base))
        self.is_openreward = self.base.__module__.startswith("openreward.")
        self.types: Any = importlib.import_module(
            f"{self.base.__module__.rpartition('.')[0]}.types"
        )
        self.invalid_input: Any = importlib.import_module("pydantic").ValidationError
        self.tools: Json = cls.list_tools().model_dump(mode="json")
        self.has_task_tools = self.overrides("list_task_tools")
        self.has_get_task = self.overrides("get_task")
        self.has_prompt = self.overrides("get_prompt")
        self.has_messages = self.is_openreward and self.overrides("get_messages")
        self.properties = {
            name
            for name in dir(cls)
            if isinstance(inspect.getattr_static(cls, name, None), property | cached_property)
        }
        self.inputs = self._input_models()
        # The SDKs cache on the class, where a subclass would find its parent's tasks.
        cls._tasks_cache, cls._tasks_cache_locks, cls._num_tasks_cache = {}, {}, {}
        # A template lists too, since constructors often read what the listing cached.
        self.splits = {split["name"]: split for split in map(_split, cls.list_splits())}
        self.listings = {name: self._listing(name) for name in self.splits}

    def overrides(self, method: str) -> bool:
        ours = inspect.getattr_static(self.base, method, None)
        return inspect.getattr_static(self.cls, method, None) is not ours

    def count(self, split: str) -> int:
        listing = self.listings[split]
        return int(_call(self.cls.num_tasks, split)) if listing is None else len(listing)

    def is_made(self, split: str) -> bool:
        """Whether `get_task` has to be asked, because the listing is absent or may say less."""
        return self.listings[split] is None or self.has_get_task

    def original(self, split: str, index: int) -> Any:
        """The task as the author's code gives it, tuples and all."""
        if (listing := self.listings[split]) is not None and not self.has_get_task:
            return listing[index] if index < len(listing) else None
        seeding.seed_for(self.name, split, index)
        return _call(self.cls.get_task, split, index)

    def _listing(self, split: str) -> Sequence[Any] | None:
        """The split's tasks, or None where the class serves them only by index."""
        seeding.seed_for(self.name, split)
        try:
            tasks = list(_call(self.cls.list_tasks, split))
        except NotImplementedError:
            return None
        if self.overrides("num_tasks") and _call(self.cls.num_tasks, split) != len(tasks):
            return None
        return tasks

    def _input_models(self) -> dict[Callable[..., Any], Any]:
        """The input model of each tool that may be called directly.

        The SDKs inspect a tool's signature three times on every call. A class that changes how
        tools are found keeps their way.
        """
        if self.cls.toolsets or any(map(self.overrides, ("_call_tool", "_invoke_tool_fn"))):
            return {}
        introspect = importlib.import_module(self.base.__module__)._introspect_tool
        models: dict[Any, Any] = {}
        for name in dir(self.cls):
            if self.cls._is_tool(function := getattr(self.cls, name, None)):
                _, hints, parameters = introspect(function)
                models[function] = hints[parameters[0].name] if parameters else None
        return models


def _is_sdk_base(cls: type) -> bool:
    return cls.__module__ in ("ors.environment", "openreward.environments.environment")


def _split(split: Any) -> Json:
    if isinstance(split, str):
        return {"name": split, "type": split if split in SPLIT_TYPES else "validation"}
    return {"name": split.name, "type": split.type}


def _call(function: Callable[..., Any], *args: Any) -> Any:
    """Call on a loop that is gone afterwards, threads and all, so that the process can fork."""
    result = function(*args)
    return asyncio.run(result) if inspect.iscoroutine(result) else result
