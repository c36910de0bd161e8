"""Take the outside tasks out of a request. There may be hundreds of megabytes of them, so this
runs in a child process, and never holds more than one task as Python's objects."""

import mmap
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Raw

from rollyard import HubError
from training.curriculum.pools import bundles
from training.curriculum.pools.shapes import LARGEST_POOL, MOST_SOURCES, OutsideTask

NUMBERS_AT_ONCE = 500_000
VECTORS = ("concrete", "abstract")

_A_TASK = "A task needs `id` and `environment`, and may have `text`, `concrete` and `abstract`."
_NOT_FINITE = re.compile(rb"NaN|Infinity")


class Unpacked(NamedTuple):
    # The request without its tasks.
    rest: bytes
    # How many tasks each environment has, in the order of their first tasks.
    counts: dict[str, int]


def unpack(request: Path, draft: Path, largest_rest: int) -> Unpacked | HubError:
    """A refusal is returned, since that is what comes back from a child process."""
    with request.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    try:
        fields = _fields(content)
        tasks = fields.pop("tasks", Raw(b"null"))
        if sum(len(name) + len(value) for name, value in fields.items()) > largest_rest:
            detail = f"Apart from `tasks`, the request may have {largest_rest:,} bytes."
            raise HubError(413, "too_large", detail, "Send less.")
        return Unpacked(msgspec.json.encode(fields), _write(_listed(tasks), draft))
    except HubError as refusal:
        return refusal.with_traceback(None)


def _fields(content: mmap.mmap) -> dict[str, Raw]:
    try:
        return msgspec.json.decode(content, type=dict[str, Raw])
    except msgspec.ValidationError as error:
        raise _invalid(f"{error}.", "Send one JSON object.") from None
    except (ValueError, RecursionError) as error:
        detail, hint = f"The body is not valid JSON: {error}.", "Send one JSON object, in UTF-8."
        place = re.search(r"\(byte (\d+)\)", detail)
        if place and (word := _NOT_FINITE.match(content[(at := int(place[1])) : at + 8])):
            detail, hint = f"Byte {at} begins {word[0].decode()}.", "Every number must be finite."
        raise HubError(400, "malformed", detail, hint) from None


def _listed(tasks: Raw) -> list[Raw]:
    try:
        listed = msgspec.json.decode(tasks, type=list[Raw] | None)
    except msgspec.ValidationError as error:
        raise _invalid(f"{error} - at `tasks`.", _A_TASK) from None
    if listed is not None and not 0 < len(listed) <= LARGEST_POOL:
        hint = f"Give 1 to {LARGEST_POOL:,}."
        raise _invalid(f"`tasks` has {len(listed):,} tasks.", hint)
    return listed or []


def _write(listed: list[Raw], draft: Path) -> dict[str, int]:
    if not listed:
        return {}
    ids: dict[str, int] = {}
    sources: dict[str, int] = {}
    environment, texts = np.empty(len(listed), np.int32), []
    vectors = list(map(_Vectors, VECTORS))
    for place, task in enumerate(_decoded(listed)):
        if (first := ids.setdefault(task.id, place)) != place:
            detail = f"`tasks[{first}]` and `tasks[{place}]` both have the id {task.id!r}."
            raise _invalid(detail, "Give each task its own, across all environments.")
        environment[place] = sources.setdefault(task.environment, len(sources))
        if task.concrete is None:
            texts.append(task.text)
        for each in vectors:
            each.add(place, task)
    if len(sources) > MOST_SOURCES:
        hint = f"A curriculum takes {MOST_SOURCES:,} at most."
        raise _invalid(f"`tasks` come from {len(sources):,} environments.", hint)
    given = {each.kind: each.matrix() for each in vectors if each.width}
    bundles.write(draft, {"ids": list(ids), "environment": environment, "texts": texts, **given})
    counts = Counter(environment.tolist())
    return {name: counts[position] for name, position in sources.items()}


def _decoded(listed: list[Raw]) -> Iterator[OutsideTask]:
    decoder = msgspec.json.Decoder(OutsideTask)
    for place, raw in enumerate(listed):
        try:
            yield decoder.decode(raw)
        except ValueError as error:
            complaint, _, path = str(error).partition(" - at `$")
            at = f"tasks[{place}]{path.removesuffix('`')}"
            raise _invalid(f"{complaint[:300]} - at `{at}`.", _A_TASK) from None


class _Vectors:
    """One kind of vector, which every task has at one length, or none has."""

    def __init__(self, kind: str) -> None:
        self.kind, self.width = kind, 0
        self._rows = bytearray()  # It grows, since the first task's length proves nothing.
        self._waiting = array("d")

    def add(self, place: int, task: OutsideTask) -> None:
        vector = getattr(task, self.kind) or []
        if place == 0:
            self.width = len(vector)
        if len(vector) != self.width:
            detail = (
                f"The task {task.id!r} has {len(vector)} numbers in `{self.kind}`, "
                f"and the first task has {self.width}."
            )
            raise _invalid(detail, f"Give every task a `{self.kind}` of one length, or give none.")
        self._waiting.fromlist(vector)
        if len(self._waiting) > NUMBERS_AT_ONCE:
            self._scale_waiting()

    def matrix(self) -> Any:
        self._scale_waiting()
        return np.frombuffer(self._rows, np.float32).reshape(-1, self.width)

    def _scale_waiting(self) -> None:
        self._rows += _unit(np.array(self._waiting).reshape(-1, self.width)).tobytes()
        self._waiting = array("d")


def _unit(rows: Any) -> Any:
    """So that a dot product is a cosine. A row of zeros stays, and is like no other."""
    for order in (np.inf, 2):  # By its largest first, or a square could overflow.
        lengths = np.linalg.norm(rows, order, axis=1, keepdims=True)
        rows /= np.where(lengths, lengths, 1)
    return rows.astype(np.float32)


def _invalid(complaint: str, hint: str) -> HubError:
    return HubError(422, "invalid", f"The request is not valid: {complaint}", hint)
