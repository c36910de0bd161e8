"""A scripted model for the engine: its tokens are bytes, and it repeats its prompt."""

from inference.engine.engine import Engine
from inference.engine.scheduling import Scheduler
from inference.engine.sequences import Sequence
from inference.engine.shapes import CannotServe, Limits, Sampling, Token
from inference.engine.versions import Versions

END = 256


class Bytes:
    def chat(self, request):
        return self.encode(request.messages[-1].content), ""

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(each for each in ids if each < END).decode(errors="replace")

    def spell(self, token):
        return self.decode([token])


class Parrot:
    """`fault` sees each step's rows first, and may raise."""

    def __init__(self, fault=lambda rows: None):
        self.steps = []
        self._fault = fault
        self._read = {}

    def read(self, sequence, most):
        left = sequence.length - self._read.pop(sequence, 0)
        if left > most:
            self._read[sequence] = sequence.length - left + most
        return min(left, most), left <= most

    def step(self, sequences):
        self._fault(sequences)
        self.steps.append([each.index for each in sequences])
        scripts = (([*each.prompt, END], len(each.sampled)) for each in sequences)
        return [
            Token(script[at % len(script)], each.weights or -0.5)
            for (script, at), each in zip(scripts, sequences, strict=True)
        ]

    def forget(self, *, everything):
        pass


class Speaker(Sequence):
    """A sequence that keeps what it is told."""

    def __init__(self, index, text, **sampling):
        self.heard = []
        sampling = Sampling(**{"max_tokens": 100, "seed": 0} | sampling)
        options = {"decode": Bytes().decode, "end_ids": frozenset([END])}
        super().__init__(index, Bytes().encode(text), sampling, self.heard.append, **options)

    @property
    def said(self):
        return "".join(step.text for step in self.heard)


def read(folder):
    """Its weights are the log-probability that it gives to every token."""
    if not (folder / "logprob").exists():
        raise CannotServe("has no weights.")
    return float((folder / "logprob").read_text())


def engine(batch=None, **limits):
    limits = Limits(**{"context": 300, "batch_tokens": 10_000} | limits)
    scheduler = Scheduler(batch or Parrot(), limits)
    versions = Versions("birds/Parrot-1B", {"adapter": read, "checkpoint": read})
    return Engine(versions, Bytes(), scheduler, END + 1, frozenset([END]), "nothing")
