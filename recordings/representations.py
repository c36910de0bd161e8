"""A sequence as the API and the exports give it. docs/sequences.md describes each field."""

from uuid import UUID

from msgspec import Struct, structs, to_builtins

from inference.shapes import Json
from recordings import sequences
from recordings.models import Recording
from recordings.outcomes import Outcome
from recordings.sequences import Sequence, Strand

FORMAT_VERSION = 1


class Source(Struct):
    format_version: int
    recording: UUID
    sequence: int
    model: str
    tokenizer_sha256: str
    template_sha256: str


# A row has the fields of each, so every format's schema is made from these.
PARTS = Source, Outcome, Sequence


def sequence(recording: Recording, number: int, strand: Strand, outcome: Outcome) -> Json:
    hashes = recording.tokenizer.sha256, recording.tokenizer.template_sha256
    source = Source(FORMAT_VERSION, recording.id, number, str(recording.model), *hashes)
    parts = source, outcome, sequences.sequence(strand)
    row: Json = to_builtins({k: v for part in parts for k, v in structs.asdict(part).items()})
    return row
