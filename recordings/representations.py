"""Recordings and their sequences, as the API and the exports give them."""

from msgspec import structs, to_builtins

from inference.shapes import Json
from recordings import sequences
from recordings.models import Recording
from recordings.outcomes import Outcome
from recordings.sequences import Strand


def sequence(recording: Recording, number: int, strand: Strand, outcome: Outcome) -> Json:
    tokenizer = recording.tokenizer
    source = {"recording": recording.id, "sequence": number, "model": str(recording.model)}
    hashes = {"tokenizer_sha256": tokenizer.sha256, "template_sha256": tokenizer.template_sha256}
    tokens = structs.asdict(sequences.sequence(strand))
    row: Json = to_builtins(source | structs.asdict(outcome) | tokens | hashes)
    return row
