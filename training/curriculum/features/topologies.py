"""Have a model write each task's topology record, once for each content."""

import asyncio
import hashlib
import time
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from audits.lab.labs import together
from episodes import outages
from inference.asking import Unusable, ask
from inference.calling import Caller
from inference.models import Model
from inference.shapes import Completion, Json, ModelFailed, Usage
from jobs import loops
from jobs.leases import Lease
from rollyard import HubError
from training.curriculum.features import asking
from training.curriculum.features.materials import Material
from training.curriculum.features.records import Topology
from training.curriculum.models import TopologyRecord

MOST_AT_ONCE = 64
# The share of tasks that may go without, so that a few stubborn ones do not fail a whole pool.
MOST_MISSING = 0.1
# After so many, a model that fails more often than not is asked no further.
TELLING_FAILURES = 10
READ_AT_ONCE = 500
REPORT_SECONDS = 5


def describe(materials: Sequence[Material], model: Model, lease: Lease) -> list[Material]:
    """Raises `HubError` if too many get no record. Those that were written are kept even so."""
    keys = [_key(model, material) for material in materials]
    writing = _Writing(model, dict(zip(keys, materials, strict=True)), lease)
    writing.recall()
    loops.run(writing.write_the_rest())
    writing.report()
    if writing.has_failed:
        missing = len(writing.materials) - len(writing.records)
        detail = f"{missing:,} of the tasks got no topology record. {writing.failures[-1]}"
        hint = "Try again, which asks only for those, or use another model, or none."
        raise HubError(502, "model_failed", detail, hint)
    return [
        replace(material, topology=writing.records.get(key))
        for material, key in zip(materials, keys, strict=True)
    ]


def _key(model: Model, material: Material) -> str:
    asked = [model.url, model.served_as, asking.messages(material)]
    return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()


class _Writing:
    def __init__(self, model: Model, materials: dict[str, Material], lease: Lease) -> None:
        self.model, self.materials, self._lease = model, materials, lease
        self.records: dict[str, Topology] = {}
        self.failures: list[str] = []
        self.has_failed = False
        self._usage = Usage()
        self._reported_at = time.monotonic()

    def recall(self) -> None:
        keys, stored = list(self.materials), TopologyRecord.objects.filter(model=self.model)
        for first in range(0, len(keys), READ_AT_ONCE):
            for each in stored.filter(digest__in=keys[first : first + READ_AT_ONCE]):
                self.records[each.digest] = msgspec.convert(each.topology_data, Topology)

    async def write_the_rest(self) -> None:
        # By hash, so that the first to be asked for are a fair sample of the pool.
        waiting = iter(sorted(self.materials.keys() - self.records.keys()))
        async with Caller() as caller:
            writers = range(min(self.model.concurrency, MOST_AT_ONCE))
            await together(self._write_some(caller, waiting) for _ in writers)

    def report(self) -> None:
        done, total, usage = len(self.records), len(self.materials), self._usage
        cost = "" if usage.cost is None else f", ${usage.cost:,.2f}"
        spent = f"{usage.input_tokens + usage.output_tokens:,} tokens{cost}"
        stage = f"{done:,} of {total:,} topology records ({spent})"
        self._lease.begin(stage, 0.3 + 0.5 * done / total)

    async def _write_some(self, caller: Caller, waiting: Iterator[str]) -> None:
        while not self.has_failed and (key := next(waiting, None)):
            try:
                topology = await self._ask(caller, self.materials[key])
            except (Unusable, ModelFailed) as error:
                self._fail(self.materials[key], error)
            else:
                self.records[key] = await outages.outlast(self._keep, key, topology)
            if time.monotonic() - self._reported_at >= REPORT_SECONDS:
                self._reported_at = time.monotonic()
                await asyncio.to_thread(self.report)

    async def _ask(self, caller: Caller, material: Material) -> Topology:
        async def send(messages: list[Json]) -> Completion:
            reply = await caller.chat(self.model, {"messages": messages})
            self._usage += reply.usage
            return reply

        read = partial(asking.read, checks=len(material.checks))
        return await ask(send, asking.messages(material), read, asking.REMINDER)

    def _keep(self, key: str, topology: Topology) -> Topology:
        """At once, since it was paid for. If another job has just stored one, that one stands."""
        stored, _ = TopologyRecord.objects.get_or_create(
            model=self.model, digest=key, defaults={"topology_data": msgspec.to_builtins(topology)}
        )
        return msgspec.convert(stored.topology_data, Topology)

    def _fail(self, material: Material, error: Unusable | ModelFailed) -> None:
        cause, is_lasting = f"Its reply could not be used. {error}", False
        if isinstance(error, ModelFailed):
            is_own = self.model.owner_id == self._lease.job.owner_id
            cause, is_lasting = str(error) if is_own else error.gist, error.lasting
        task = f"the task that begins {material.instruction[:60]!r}"
        self.failures.append(f"{self.model.name} gave none for {task}. {cause}")
        self._lease.log(self.failures[-1])
        count = len(self.failures)
        is_hopeless = is_lasting or count >= max(TELLING_FAILURES, len(self.records))
        self.has_failed |= is_hopeless or count > MOST_MISSING * len(self.materials)
