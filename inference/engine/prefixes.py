"""What the model made of recent prompts. An agent's next prompt begins with its last one."""

from typing import Generic, NamedTuple, TypeVar

State = TypeVar("State")

# Each look-up compares with all of them.
MOST_ENTRIES = 256


class _Entry(NamedTuple, Generic[State]):
    version: int
    ids: list[int]
    state: State


class Prefixes(Generic[State]):
    """A state is found only under the version of the weights that made it."""

    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._entries: list[_Entry[State]] = []  # The last is the latest used.

    def find(self, version: int, ids: list[int]) -> tuple[int, State | None]:
        """The state that covers the most of these ids, and how many."""
        own = ((at, entry) for at, entry in enumerate(self._entries) if entry.version == version)
        matches = ((_shared(entry.ids, ids), at) for at, entry in own)
        size, at = max(matches, default=(0, 0))
        if not size:
            return 0, None
        self._entries.append(self._entries.pop(at))
        return size, self._entries[-1].state

    def add(self, version: int, ids: list[int], state: State) -> None:
        if len(ids) > self._most_tokens:
            return
        entries = [
            entry
            for entry in self._entries
            if entry.version != version or ids[: len(entry.ids)] != entry.ids
        ]
        self._entries = [*entries, _Entry(version, ids, state)][-MOST_ENTRIES:]
        while sum(len(entry.ids) for entry in self._entries) > self._most_tokens:
            del self._entries[0]

    def clear(self) -> None:
        self._entries = []


def _shared(first: list[int], second: list[int]) -> int:
    """By bisection, since comparing slices is far faster than a loop over ids."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low
