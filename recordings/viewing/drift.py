"""Where decoding a sequence and encoding its text again would give other ids."""

import codecs
import itertools
from typing import NamedTuple

from recordings.viewing.spelling import Vocabulary


class Drift(NamedTuple):
    """The recorded ids from `start` up to `end` would have become `again`."""

    start: int
    end: int
    again: list[int]


def find(vocabulary: Vocabulary, ids: list[int]) -> list[Drift]:
    """Both spellings are compared between the places in the text where both end a token."""
    pieces = list(map(vocabulary.bytes_of, ids))
    text = b"".join(pieces).decode(errors="replace")
    # Only the batch method lets other threads run meanwhile.
    (encoding,) = vocabulary.backend.encode_batch([text], add_special_tokens=False)
    if (again := encoding.ids) == ids:
        return []
    ours, theirs = _recorded_cuts(pieces), _encoded_cuts(encoding.offsets)
    shared = [(ours[at], theirs[at]) for at in ours if at in theirs and at < len(text)]
    stretches = itertools.pairwise([(0, 0), *shared, (len(ids), len(again))])

    def differs(stretch: tuple[tuple[int, int], tuple[int, int]]) -> bool:
        (start, other_start), (end, other_end) = stretch
        return bool(ids[start:end] != again[other_start:other_end])

    found = []
    for is_drift, neighbours in itertools.groupby(stretches, differs):
        if is_drift:
            cuts = list(itertools.chain(*neighbours))
            (start, other_start), (end, other_end) = cuts[0], cuts[-1]
            found.append(_trimmed(ids, Drift(start, end, again[other_start:other_end])))
    return [each for each in found if each.again != ids[each.start : each.end]]


def _recorded_cuts(pieces: list[bytes]) -> dict[int, int]:
    """For each length of the text at which a token ends, how many tokens spell it."""
    decoder, length, cuts = codecs.getincrementaldecoder("utf-8")("replace"), 0, {}
    for count, piece in enumerate(pieces, 1):
        length += len(decoder.decode(piece))
        if not decoder.getstate()[0]:
            cuts[length] = count
    return cuts


def _encoded_cuts(offsets: list[tuple[int, int]]) -> dict[int, int]:
    """The same. Tokens that share a character have overlapping offsets."""
    neighbours = enumerate(itertools.pairwise(offsets), 1)
    return {end: count for count, ((_, end), (start, _)) in neighbours if start >= end}


def _trimmed(ids: list[int], drift: Drift) -> Drift:
    """Without the tokens at its edges that both have, but for one recorded token to mark."""
    start, end, again = drift
    first, last = 0, len(again)
    while end - start > 1 and first < last and ids[end - 1] == again[last - 1]:
        end, last = end - 1, last - 1
    while end - start > 1 and first < last and ids[start] == again[first]:
        start, first = start + 1, first + 1
    return Drift(start, end, again[first:last])
