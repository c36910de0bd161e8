"""The model's forward passes: each prompt alone, then all the rows together, a token at a time."""

import inspect
import threading
from collections import defaultdict
from contextlib import AbstractContextManager
from typing import Any

import torch
from transformers import Cache

from inference.engine import adapters, caches, sampling
from inference.engine.adapters import Adapter
from inference.engine.caches import Pair
from inference.engine.heap import Trimmer
from inference.engine.prefixes import Prefixes
from inference.engine.sequences import Sequence
from inference.engine.shapes import Token


class TorchBatch:
    """The base model and its adapters share a forward pass. Each checkpoint has its own."""

    def __init__(self, model: Any, prefix_tokens: int) -> None:
        # Held by whoever runs or builds a model: building one changes PyTorch's default dtype.
        self.lock = threading.Lock()
        self._base = model
        self._prefixes: Prefixes[list[Pair]] = Prefixes(prefix_tokens)
        self._reading: tuple[Sequence, Cache] | None = None
        self._joining: dict[Sequence, list[Pair]] = {}
        self._rows: dict[Any, Rows] = {}
        self._trimmer = Trimmer()

    def read(self, sequence: Sequence, most: int) -> tuple[int, bool]:
        ids = [*sequence.prompt, *sequence.sampled][:-1]
        if self._reading and self._reading[0] is sequence:
            cache = self._reading[1]
        else:
            known, pairs = self._prefixes.find(sequence.version_number, ids)
            cache = caches.starting_with(pairs or [], known)
        start = cache.get_seq_length()
        end = min(start + most, len(ids))
        if end > start:
            with self.lock, _adapted([sequence]):
                forward(self._model_of(sequence), [ids[start:end]], [end], cache)
        self._reading = (sequence, cache) if end < len(ids) else None
        if not self._reading:
            self._joining[sequence] = pairs = caches.pairs_of(cache)
            # A NaN spreads to the positions before it, and from there to whoever shares them.
            if end > start and pairs[-1][1].isfinite().all():
                self._prefixes.add(sequence.version_number, ids, pairs)
        return end - start, not self._reading

    def step(self, sequences: list[Sequence]) -> list[Token | None]:
        groups = defaultdict(list)
        for each in sequences:
            groups[self._model_of(each)].append(each)
        self._rows = {model: self._rows.get(model) or Rows(model) for model in groups}
        tokens: dict[Sequence, Token | None] = {}
        with self.lock, torch.inference_mode():
            for model, group in groups.items():
                if self._rows[model].regroup(group, self._joining):
                    self._trimmer.now_and_then()
                tokens.update(zip(group, self._rows[model].step(), strict=True))
        self._joining = {}
        return [tokens[each] for each in sequences]

    def forget(self, *, everything: bool) -> None:
        self._rows, self._joining = {}, {}
        if everything:
            self._reading = None
            self._prefixes.clear()
            torch.cuda.empty_cache()

    def _model_of(self, sequence: Sequence) -> Any:
        return sequence.weights if isinstance(sequence.weights, torch.nn.Module) else self._base


class Rows:
    """One model's. A row's cache holds all of its tokens but the last, the next step's input."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._sequences: list[Sequence] = []
        self._cache = caches.starting_with([], 0)

    def regroup(self, sequences: list[Sequence], waiting: dict[Sequence, list[Pair]]) -> bool:
        """Takes the newly read out of `waiting`. Gives whether anything changed."""
        joining = {row: waiting.pop(each) for row, each in enumerate(sequences) if each in waiting}
        if not joining and sequences == self._sequences:
            return False
        before = {each: row for row, each in enumerate(self._sequences)}
        kept = {row: before[each] for row, each in enumerate(sequences) if row not in joining}
        width = max(each.length for each in sequences) - 1
        self._cache = caches.regroup(self._cache, kept, joining, width)
        self._sequences = sequences
        return True

    def step(self) -> list[Token | None]:
        rows = self._sequences
        ids = [(each.sampled or each.prompt)[-1:] for each in rows]
        with _adapted(rows):
            logits = forward(self._model, ids, [each.length for each in rows], self._cache)
        return sampling.sample(logits, rows)


def _adapted(rows: list[Sequence]) -> AbstractContextManager[None]:
    weights = (each.weights for each in rows)
    return adapters.applied([each if isinstance(each, Adapter) else None for each in weights])


def forward(model: Any, ids: list[list[int]], lengths: list[int], cache: Cache) -> torch.Tensor:
    """The logits after each row's new ids. `lengths` counts a row's tokens, those included."""
    takes = inspect.signature(model.forward).parameters
    # transformers renamed this argument, and ignores any that it does not know.
    options: dict[str, Any] = {"cache" if "cache" in takes else "past_key_values": cache}
    if "logits_to_keep" in takes:
        options["logits_to_keep"] = 1
    padding = max(lengths) - torch.tensor(lengths, device=model.device)
    positions = torch.arange(max(lengths), device=model.device) - padding[:, None]
    with torch.inference_mode():
        output = model(
            input_ids=torch.tensor(ids, device=model.device),
            attention_mask=(positions >= 0).long(),
            position_ids=positions[:, -len(ids[0]) :],
            use_cache=True,
            **options,
        )
        return output.logits[:, -1]
