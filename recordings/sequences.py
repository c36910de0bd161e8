"""What a trainer takes: one sequence for each call that no later one begins with."""

import base64
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from inference.shapes import Json
from recordings.tree import Node, Tree


class Strand(NamedTuple):
    """The calls of one sequence. An earlier sequence trains the first `shared` of them."""

    calls: list[Node]
    shared: int

    @property
    def length(self) -> int:
        return self.calls[-1].length


class VersionSpan(Struct):
    start: int
    end: int
    version: str


class CallSpan(Struct):
    """The tokens that one call sampled."""

    number: int
    start: int
    end: int
    trained: bool
    finish_reason: str
    sampling: Json
    routing: str | None


class ImageSpan(Struct):
    """The tokens that stand for one image."""

    sha256: str
    start: int
    end: int


class Branching(Struct):
    call: int
    # The first place at which its ids are its own.
    at: int
    reason: str
    detail: str


class Sequence(Struct):
    token_ids: list[int]
    loss_mask: list[int]
    logprobs: list[float]
    weight_versions: list[VersionSpan]
    calls: list[CallSpan]
    images: list[ImageSpan]
    fork: Branching | None


def strands(tree: Tree) -> list[Strand]:
    """In the order that they began, so that a sequence keeps its place as a recording grows."""
    found: list[Strand] = []
    ending_with: dict[Node, Strand] = {}
    for node in tree.nodes:
        if (previous := node.previous()) in ending_with:
            strand = ending_with.pop(previous)
            strand.calls.append(node)
        else:
            calls = node.joined()
            found.append(strand := Strand(calls, len(calls) - 1))
        ending_with[node] = strand
    return found


def sequence(strand: Strand) -> Sequence:
    ids, own = strand.calls[-1].ids(), strand.calls[strand.shared :]
    mask, logprobs = np.zeros(len(ids), int), np.zeros(len(ids))
    for call in own:
        mask[call.prompt_length : call.length] = 1
        logprobs[call.prompt_length : call.length] = call.sample.logprobs
    return Sequence(
        token_ids=ids.tolist(),
        loss_mask=mask.tolist(),
        logprobs=logprobs.tolist(),
        weight_versions=[span for call in own for span in _versions(call)],
        calls=[_span(call, at >= strand.shared) for at, call in enumerate(strand.calls)],
        images=[ImageSpan(*image) for image in strand.calls[-1].images()],
        fork=own[0].fork and Branching(own[0].number, own[0].kept, *own[0].fork),
    )


def _versions(call: Node) -> list[VersionSpan]:
    begun = [(call.prompt_length + at, version) for at, version in call.sample.weight_versions]
    ends = [start for start, _ in begun[1:]] + [call.length]
    return [VersionSpan(start, end, name) for (start, name), end in zip(begun, ends, strict=True)]


def _span(call: Node, trained: bool) -> CallSpan:
    sample = call.sample
    routing = base64.b64encode(sample.routing).decode() if sample.routing else None
    place = call.number, call.prompt_length, call.length
    return CallSpan(*place, trained, sample.finish_reason, sample.sampling, routing)
