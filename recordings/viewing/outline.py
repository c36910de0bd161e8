"""A recording's sequences as a family, and one of them as runs of like tokens."""

import itertools
from collections import defaultdict
from typing import NamedTuple

from recordings import sequences
from recordings.sequences import Strand
from recordings.tree import Fork, Node, Tree


class Member(NamedTuple):
    number: int
    strand: Strand
    fork: Fork | None
    # It has the first `parts_at` ids of that sequence.
    parent: int | None
    parts_at: int

    @property
    def trained_tokens(self) -> int:
        return sum(len(call.sample.ids) for call in self.strand.calls[self.strand.shared :])


class Run(NamedTuple):
    """Tokens of a prompt or of an image, or those that one call sampled with one set of weights."""

    start: int
    end: int
    call: Node | None
    version: str
    # The SHA-256 of the image that begins at `start`.
    image: str | None
    # The sequence whose mask has them.
    trained_in: int | None
    # The sequences whose ids are their own from `start` on, this one perhaps among them.
    parting: list[Member]


class Family:
    def __init__(self, tree: Tree) -> None:
        self.members: list[Member] = []
        self._trainer: dict[Node, int] = {}
        for number, strand in enumerate(sequences.strands(tree)):
            first, *_ = own = strand.calls[strand.shared :]
            self._trainer |= dict.fromkeys(own, number)
            parent = self._trainer[first.base] if first.base else None
            self.members.append(Member(number, strand, first.fork, parent, first.kept))

    def runs(self, member: Member, start: int, end: int) -> list[Run]:
        """Its tokens from `start` up to `end`."""
        parting = defaultdict[int, list[Member]](list)
        for other in self.members:
            if other.parent is not None and member.number in (other.number, other.parent):
                parting[other.parts_at].append(other)
        begins, images = _beginnings(member.strand), member.strand.calls[-1].images()
        hashes = {image.start: image.sha256 for image in images}
        edges = {0, start, end, *begins, *parting, *hashes, *(image.end for image in images)}
        runs, (call, version) = [], begins.get(0, (None, ""))
        for at, until in itertools.pairwise(sorted(edges)):
            call, version = begins.get(at, (call, version))
            if start <= at < end:
                trainer = self._trainer[call] if call else None
                runs.append(Run(at, until, call, version, hashes.get(at), trainer, parting[at]))
        return runs


def _beginnings(strand: Strand) -> dict[int, tuple[Node | None, str]]:
    """Each place from which another call, or other weights, sampled. None is a prompt."""
    begins: dict[int, tuple[Node | None, str]] = {}
    for call in strand.calls:
        begins[call.prompt_length] = call, ""
        for at, version in call.sample.weight_versions:
            begins[call.prompt_length + at] = call, version
        begins[call.length] = None, ""
    return begins
