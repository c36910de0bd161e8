"""Who gets the free devices of one kind. A pure function, so every scheduler decides alike."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from enum import Enum, auto
from typing import NamedTuple
from uuid import UUID

# Each node's devices, by the nodes' names. The first node has rank 0.
Workers = Mapping[str, Sequence[str]]


class Request(NamedTuple):
    id: UUID
    owner: int
    each: int  # Devices on each node.
    nodes: int = 1
    priority: int = 0
    urgent: bool = False
    since: float = 0

    @property
    def size(self) -> int:
        return self.each * self.nodes


class Share(NamedTuple):
    """What an owner has had."""

    held: int = 0
    # Seconds on devices, of which older ones count for less.
    used: float = 0
    quota: float = math.inf
    # What it holds of other kinds, which counts toward its quota too.
    held_besides: int = 0


class Wait(Enum):
    NO_WORKER = auto()
    QUOTA = auto()
    DEVICES = auto()


def decide(
    requests: Iterable[Request], workers: Workers, taken: Set[str], shares: Mapping[int, Share]
) -> dict[Request, Workers | Wait]:
    """Each request's devices, or why it has none, in the order of the queue.

    One that must wait sets aside what it can of the devices that it needs, and of its owner's
    quota. Those behind it get only the rest, so small requests cannot starve a large one.
    """
    decisions: dict[Request, Workers | Wait] = {}
    impossible: dict[Request, Wait] = {}
    possible = []
    for request in sorted(requests, key=lambda each: (each.since, each.id)):
        if not could_fit(request.each, request.nodes, workers):
            impossible[request] = Wait.NO_WORKER
        elif request.size > shares[request.owner].quota:
            impossible[request] = Wait.QUOTA
        else:
            possible.append(request)
    free = _all(workers) - set(taken)
    room = {owner: each.quota - each.held - each.held_besides for owner, each in shares.items()}
    for request in in_turn(possible, shares):
        room[request.owner] -= request.size
        if room[request.owner] < 0:
            decisions[request] = Wait.QUOTA
            continue
        found = _set_aside(request.each, request.nodes, workers, free)
        decisions[request] = (
            found if sum(map(len, found.values())) == request.size else Wait.DEVICES
        )
    return decisions | impossible


def could_fit(each: int, nodes: int, workers: Workers) -> bool:
    """If all were free. Nodes on one machine may offer the same GPU, which counts once."""
    if sum(len(devices) >= each for devices in workers.values()) < nodes:
        return False
    found = _set_aside(each, nodes, workers, _all(workers))
    return all(len(devices) == each for devices in found.values())


def in_turn(requests: Iterable[Request], shares: Mapping[int, Share]) -> Iterator[Request]:
    """The owner that holds least goes next, or else the one that has used least.

    Priority only orders an owner's own requests. An urgent one goes before all that are not.
    """
    lines: defaultdict[int, list[Request]] = defaultdict(list)
    for request in sorted(requests, key=_among_own, reverse=True):
        lines[request.owner].append(request)

    def head(owner: int, held: int) -> tuple[bool, int, float, float, int]:
        first = lines[owner][-1]
        return not first.urgent, held, shares[owner].used, first.since, owner

    heads = sorted(head(owner, shares[owner].held) for owner in lines)
    while heads:
        _, held, _, _, owner = heapq.heappop(heads)
        yield (request := lines[owner].pop())
        if lines[owner]:
            heapq.heappush(heads, head(owner, held + request.size))


def _among_own(request: Request) -> tuple[bool, int, float, UUID]:
    return not request.urgent, -request.priority, request.since, request.id


def _all(workers: Workers) -> set[str]:
    return {device for devices in workers.values() for device in devices}


def _set_aside(each: int, nodes: int, workers: Workers, free: set[str]) -> Workers:
    """From the nodes that it fills best, or else from those that lack least."""

    def spare(node: str) -> list[str]:
        return [device for device in workers[node] if device in free]

    def misfit(node: str) -> tuple[bool, int]:
        surplus = len(spare(node)) - each
        return surplus < 0, abs(surplus)

    large_enough = [node for node, devices in workers.items() if len(devices) >= each]
    found = {}
    for _ in range(nodes):
        large_enough.remove(node := min(large_enough, key=misfit))
        found[node] = spare(node)[:each]
        free.difference_update(found[node])
    return found
