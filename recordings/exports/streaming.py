"""An export as pieces of a file. It holds one recording's calls at a time."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.db.models import Prefetch, Q

from episodes.exports import formats
from episodes.exports.streaming import FORMATS as OF_EPISODES
from episodes.exports.streaming import RECEIPT
from episodes.models import Episode
from inference.shapes import Json
from recordings import representations, sequences, storing
from recordings.exports.choosing import Choice
from recordings.models import Recording, RecordingQuerySet
from recordings.outcomes import Outcome, Outcomes

AT_ONCE = 100


class Format(NamedTuple):
    content_type: str
    writer: Callable[[], formats.Writer]


def _parquet() -> formats.Writer:
    from recordings.exports.parquet import writer

    return writer()


FORMATS = {
    "jsonl": Format(OF_EPISODES["jsonl"].content_type, formats.JsonLines),
    "parquet": Format(OF_EPISODES["parquet"].content_type, _parquet),
}


def pieces(format: Format, choice: Choice, *, receipt: bool = False) -> Iterator[bytes]:
    writer, outcomes, count = format.writer(), Outcomes(choice.actor), 0
    for recording in _newest_first(choice.candidates()):
        outcome = outcomes.of(recording.episode)
        if outcome.left_out is None or outcome.left_out in choice.overlooked:
            for row in _rows(recording, outcome):
                count += 1
                yield writer.add(row)
        yield b""  # So that it rests among those that give no row, too.
    yield writer.finish()
    if receipt:
        yield RECEIPT % count


def _rows(recording: Recording, outcome: Outcome) -> Iterator[Json]:
    with contextlib.suppress(storing.Expired):
        for number, strand in enumerate(sequences.strands(storing.load(recording))):
            yield representations.sequence(recording, number, strand, outcome)


def _newest_first(among: RecordingQuerySet) -> Iterator[Recording]:
    """Each batch is a query of its own, since the connection is given back between pieces."""
    episodes = Prefetch("episode", Episode.objects.for_display().with_quarantine())
    ordered = among.with_parts().prefetch_related(episodes).order_by("-created_at", "-id")
    rest = ordered
    while batch := list(rest[:AT_ONCE]):
        yield from batch
        at, id = batch[-1].created_at, batch[-1].id
        rest = ordered.filter(Q(created_at__lt=at) | Q(id__lt=id), created_at__lte=at)
