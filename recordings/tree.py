"""A recording's calls. Each follows a parent's messages, and begins with some of a base's ids."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference.shapes import Json
from recordings import marks
from recordings.marks import Mark

ID, LOGPROB = np.dtype("<u4"), np.dtype("<f8")
Ids = NDArray[np.uint32]

# How many of a call's latest siblings are searched for ids that need not be stored again.
MOST_BASES = 16


class Fork(NamedTuple):
    reason: str
    detail: str


class Shown(NamedTuple):
    """An image, and the ids that stand for it."""

    sha256: str
    start: int
    end: int


class Sent(NamedTuple):
    """A prompt before the engine expanded its images: `kept` of the parent's, then `added`."""

    kept: int
    added: Ids


@dataclass(frozen=True)
class Sample:
    """What the engine wrote."""

    ids: Ids
    logprobs: NDArray[np.float64]
    sampling: Json
    # Each version, with the place in `ids` from which it served.
    weight_versions: list[tuple[int, str]]
    finish_reason: str
    routing: bytes | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    number: int

    # The call whose reply is the latest sampled message among this one's.
    parent: Node | None
    # Of the messages since then, and last of its own reply.
    marks: list[Mark]
    # A digest of its tools and of the template's options.
    setting: str
    # False if the agent was not shown every tool call that it holds.
    is_whole: bool
    fork: Fork | None

    # Its prompt is the first `kept` ids of the base's prompt and reply, and then `added`.
    base: Node | None
    kept: int
    added: Ids
    sample: Sample

    # The images that begin among `added`.
    shown: tuple[Shown, ...] = ()
    # None if its prompt has no image, and so was read as it was sent.
    sent: Sent | None = None

    @property
    def prompt_length(self) -> int:
        return self.kept + len(self.added)

    @property
    def length(self) -> int:
        return self.prompt_length + len(self.sample.ids)

    def sources(self) -> Iterator[tuple[Node, int]]:
        """The calls that store its ids, last first, each with the place where its part ends."""
        node: Node | None = self
        end = self.length
        while node and end:
            if end > node.kept:
                yield node, end
                end = node.kept
            node = node.base

    def ids(self) -> Ids:
        """Its prompt and its reply."""
        ids = np.empty(self.length, ID)
        for node, end in self.sources():
            split = min(end, node.prompt_length)
            ids[node.kept : split] = node.added[: split - node.kept]
            ids[split:end] = node.sample.ids[: end - split]
        return ids

    def images(self) -> list[Shown]:
        """All in its prompt, in order."""
        parts = reversed(list(self.sources()))
        return [image for node, end in parts for image in node.shown if image.start < end]

    def unexpanded(self) -> Ids:
        """Its prompt as the engine takes it, with one placeholder an image, and its reply."""
        line: list[tuple[Sent, Ids]] = []
        node: Node | None = self
        while node and node.sent:
            line.append((node.sent, node.sample.ids))
            node = node.parent
        ids = node.ids() if node else np.empty(0, ID)
        for sent, reply in reversed(line):
            ids = np.concatenate([ids[: sent.kept], sent.added, reply])
        return ids

    def joined(self) -> list[Node]:
        """The calls whose prompt and reply are an exact prefix of its own, ending with itself."""
        return [node for node, end in self.sources() if end == node.length][::-1]

    def previous(self) -> Node | None:
        """The last of those before itself."""
        whole = (node for node, end in self.sources() if node is not self and end == node.length)
        return next(whole, None)

    def conversation(self) -> list[Mark]:
        parts, node = [self.marks], self.parent
        while node:
            parts.append(node.marks)
            node = node.parent
        return [mark for part in reversed(parts) for mark in part]


class Match(NamedTuple):
    parent: Node | None
    # How many messages it accounts for.
    messages: int


class Tree:
    def __init__(self, *, keeps_routing: bool = True) -> None:
        self._keeps_routing = keeps_routing
        self.nodes: list[Node] = []
        self.tokens = 0
        self._children: defaultdict[Node | None, list[Node]] = defaultdict(list)
        self._ends: set[Node | None] = set()

    def add(self, node: Node) -> None:
        if node.sample.routing and not self._keeps_routing:
            node = replace(node, sample=replace(node.sample, routing=None))
        self.nodes.append(node)
        self.tokens += len(node.added) + len(node.sample.ids)
        self._children[node.parent].append(node)
        self._ends.discard(node.previous())
        self._ends.add(node)

    def is_fork(self, node: Node) -> bool:
        """Whether a call that is about to be added begins another sequence."""
        return bool(self.nodes) and node.previous() not in self._ends

    def children(self, parent: Node | None) -> list[Node]:
        return self._children.get(parent, [])

    def match(self, asked: Sequence[Mark]) -> Match:
        """The call that a request goes on from. Where several gave the same reply, it is the
        latest that nothing follows yet, so that each of several like agents keeps its own."""
        found, pending = [], [Match(None, 0)]
        while pending:
            found.append(match := pending.pop())
            for child in self.children(match.parent):
                end = match.messages + len(child.marks)
                repeated = marks.shared(asked[match.messages : end], child.marks)
                if end < len(asked) and repeated == len(child.marks):
                    pending.append(Match(child, end))
        return max(found, key=self._fitness)

    def best_base(
        self, parent: Node | None, prompt: Ids, images: Sequence[Shown] = ()
    ) -> tuple[Node | None, int]:
        """Of the parent and its other children, the one that holds most of the prompt."""
        best, most = None, 0
        for node in filter(None, [parent, *self.children(parent)[-MOST_BASES:]]):
            count = shared_ids(node.ids(), prompt)
            # Two images of one size have the same ids.
            if images or node.sent:
                count = min([count, *(image.start for image in {*node.images()} ^ {*images})])
            if count > most:
                best, most = node, count
        return best, most

    def _fitness(self, match: Match) -> tuple[int, bool, int]:
        number = match.parent.number if match.parent else 0
        return match.messages, not self.children(match.parent), number


def shared_ids(one: Ids, other: Ids) -> int:
    length = min(len(one), len(other))
    differences = np.flatnonzero(one[:length] != other[:length])
    return int(differences[0]) if len(differences) else length
