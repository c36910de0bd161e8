"""Have a model write each task's topology record, once for each content."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from audits.lab.labs import together
from episodes.verifiers.replies import Unreadable
from inference.calling import Caller
from inference.models import Model
from inference.shapes import ContextFull, ModelFailed, Usage
from rollyard import HubError
from training.curriculum import labs
from training.curriculum.features import asking
from training.curriculum.features.materials import Material
from training.curriculum.features.records import Topology

MOST_AT_ONCE = 64
MOST_FAILURES = 10
REPORT_SECONDS = 2


class Progress(Struct):
    """In distinct tasks."""

    total: int
    done: int
    usage: Usage

    def __str__(self) -> str:
        usage = self.usage
        cost = "" if usage.cost is None else f", ${usage.cost:,.2f}"
        tokens = usage.input_tokens + usage.output_tokens
        return f"{self.done:,} of {self.total:,} topology records ({tokens:,} tokens{cost})"


def describe(
    materials: Sequence[Material], model: Model | None, progress: Callable[[Progress], None]
) -> list[Material]:
    """Raises `HubError` unless every task gets a record. An error in `progress` stops the work."""
    if model is None:
        return list(materials)
    keys = [_key(model, material) for material in materials]
    writing = _Writing(model, dict(zip(keys, materials, strict=True)), progress)
    labs.run(writing.write_all())
    return [
        replace(m, topology=writing.records[key]) for m, key in zip(materials, keys, strict=True)
    ]


def _key(model: Model, material: Material) -> str:
    asked = [model.url, model.served_as, asking.messages(material)]
    return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()


class _Writing:
    def __init__(
        self, model: Model, materials: dict[str, Material], progress: Callable[[Progress], None]
    ) -> None:
        self.model, self.materials, self.progress = model, materials, progress
        self.records: dict[str, Topology] = {}
        self.usage = Usage()
        self.failures: list[str] = []
        self._reported_at = time.monotonic()

    async def write_all(self) -> None:
        waiting = iter([key for key in self.materials if key not in self.records])
        try:
            async with Caller() as caller:
                writers = range(min(self.model.concurrency, MOST_AT_ONCE))
                await together(self._write_some(caller, waiting) for _ in writers)
        except ModelFailed as failure:
            self.failures.insert(0, str(failure))
        await self._report()
        if self.failures:
            missing = len(self.materials) - len(self.records)
            detail = f"{missing:,} of the tasks got no topology record. {self.failures[0]}"
            hint = "Try again, which asks only for those, or use another model, or none."
            raise HubError(502, "model_failed", detail, hint)

    async def _write_some(self, caller: Caller, waiting: Iterator[str]) -> None:
        while len(self.failures) < MOST_FAILURES and (key := next(waiting, None)):
            material = self.materials[key]
            try:
                self.records[key] = await self._ask(caller, material)
            except (Unreadable, ContextFull) as error:
                task = f"the task that begins {material.instruction[:60]!r}"
                self.failures.append(f"{self.model.name} gave no usable one for {task}. {error}")
            if time.monotonic() - self._reported_at >= REPORT_SECONDS:
                await self._report()

    async def _ask(self, caller: Caller, material: Material) -> Topology:
        """A reply that cannot be used is sent back once, with what is wrong."""
        messages, checks = asking.messages(material), len(material.checks)
        first = await caller.chat(self.model, {"messages": messages})
        self.usage += first.usage
        try:
            return asking.read(first, checks)
        except Unreadable as flaw:
            messages += asking.correction(first, str(flaw))
        second = await caller.chat(self.model, {"messages": messages})
        self.usage += second.usage
        return asking.read(second, checks)

    async def _report(self) -> None:
        self._reported_at = time.monotonic()
        so_far = Progress(len(self.materials), len(self.records), self.usage)
        await asyncio.to_thread(self.progress, so_far)
