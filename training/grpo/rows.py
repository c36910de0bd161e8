"""What an update is given, and what it gives back. Nothing here needs PyTorch."""

import math
from collections.abc import Iterable

from msgspec import Struct


class Row(Struct, frozen=True):
    """A recorded sequence, with its episode's advantage."""

    token_ids: list[int]
    loss_mask: list[int]
    # The sampler's. `logprobs[t]` is that of `token_ids[t]`.
    logprobs: list[float]
    advantage: float
    # What it was sampled at. At 0 the log-probabilities are unscaled.
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not len(self.token_ids) == len(self.loss_mask) == len(self.logprobs):
            raise ValueError("A row's ids, mask and log-probabilities differ in length.")
        if any(self.loss_mask[:1]):
            raise ValueError("A row's first token follows nothing, so it cannot be trained.")
        if not all(map(math.isfinite, [self.advantage, *self.logprobs])):
            raise ValueError("A row's advantage and log-probabilities have to be finite.")

    @property
    def trained_tokens(self) -> int:
        return sum(self.loss_mask)

    @property
    def start(self) -> int:
        return self.loss_mask.index(1)

    @property
    def end(self) -> int:
        """What follows the last trained token changes nothing, and is not read."""
        return len(self.loss_mask) - self.loss_mask[::-1].index(1)


class Update(Struct, frozen=True, kw_only=True):
    """Each field is the `StepMetrics` field of the same name."""

    trained_tokens: int = 0
    entropy: float | None = None
    logprob_gap: float | None = None
    loss: float | None = None
    gradient_norm: float | None = None


class CannotLearn(Exception):
    """Its text is for the run's owner."""


class OutOfMemory(CannotLearn):
    pass


def deal(rows: Iterable[Row], processes: int) -> list[list[Row]]:
    """A share for each process, with about as many tokens as the others. It may be empty."""
    shares: list[list[Row]] = [[] for _ in range(processes)]
    loads = [0] * processes
    for row in _longest_first(rows):
        lightest = loads.index(min(loads))
        shares[lightest].append(row)
        loads[lightest] += row.end
    return shares


def micro_batches(rows: Iterable[Row], tokens: int) -> list[list[Row]]:
    """Each holds at most `tokens` with its padding, or else one row, and has one temperature."""
    batches: list[list[Row]] = []
    for row in sorted(_longest_first(rows), key=lambda row: row.temperature):
        if batches and _fits(row, batches[-1], tokens):
            batches[-1].append(row)
        else:
            batches.append([row])
    return batches


def _fits(row: Row, batch: list[Row], tokens: int) -> bool:
    return row.temperature == batch[0].temperature and (len(batch) + 1) * batch[0].end <= tokens


def _longest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row.end)
