"""One TF-IDF view of a pool. It equals scikit-learn's `TfidfVectorizer`, in far less memory.

Equal texts are counted once, and so are the pieces of equal words.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from training.curriculum.scheduling.shapes import Indexes, Vectors

MOST_TERMS = 35_000


class View:
    def __init__(
        self, texts: Iterable[str], count: Callable[[list[str], Indexes], Vectors]
    ) -> None:
        places: dict[str, int] = {}
        self._rows = np.fromiter((places.setdefault(text, len(places)) for text in texts), np.intp)
        copies = np.bincount(self._rows)
        self._distinct = _weighted(count(list(places), copies), copies)

    @property
    def width(self) -> int:
        return int(self._distinct.shape[1])

    @property
    def lengths(self) -> Indexes:
        """How many terms each task has."""
        return np.take(np.diff(self._distinct.indptr).astype(np.intp), self._rows)

    def __getitem__(self, tasks: slice) -> Vectors:
        return self._distinct[self._rows[tasks]]


def words(texts: list[str], copies: Indexes) -> Vectors:
    """Counts of words, and of adjacent pairs of them."""
    counts = _counts(texts, ngram_range=(1, 2))
    return counts[:, _commonest(copies @ counts)]


def pieces(texts: list[str], copies: Indexes) -> Vectors:
    """Counts of the runs of 3 to 5 characters in space-padded words."""
    splitter = CountVectorizer(analyzer=str.split, dtype=np.float32)
    if not any(map(str.strip, texts)):
        return _nothing(texts)
    by_word = splitter.fit_transform(texts)
    vocabulary = sorted(splitter.vocabulary_)
    of_words = _counts(vocabulary, analyzer="char_wb", ngram_range=(3, 5))
    return by_word @ of_words[:, _commonest(copies @ by_word @ of_words)]


def _counts(texts: list[str], **terms: Any) -> Vectors:
    counter = CountVectorizer(dtype=np.float32, **terms)
    has_terms = any(map(counter.build_analyzer(), texts))
    return counter.fit_transform(texts) if has_terms else _nothing(texts)


def _nothing(texts: list[str]) -> Vectors:
    return sparse.csr_matrix((len(texts), 0), dtype=np.float32)


def _commonest(totals: Any) -> Indexes:
    """Columns are in alphabetical order, which breaks ties."""
    return np.sort(np.argsort(-totals, kind="stable")[:MOST_TERMS])


def _weighted(counts: Vectors, copies: Indexes) -> Vectors:
    if not counts.nnz:
        return counts
    counts.sort_indices()
    blocks = [slice(at, at + 4096) for at in range(0, len(copies), 4096)]
    holders = sum(copies[block] @ counts[block].sign() for block in blocks)
    rarity = (1 + np.log((1 + copies.sum()) / (1 + holders))).astype(np.float32)
    weights = np.log(counts.data, out=counts.data)
    weights += 1
    weights *= rarity[counts.indices]
    return normalize(counts, copy=False)
