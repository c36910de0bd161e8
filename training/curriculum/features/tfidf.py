"""One TF-IDF view of some texts. It equals scikit-learn's `TfidfVectorizer`, and is quicker.

Equal texts are counted once, and so are the pieces of equal words.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from training.curriculum.scheduling.shapes import Vectors

MOST_TERMS = 35_000

Count = Callable[[list[str]], Vectors]


class Words:
    """Its terms are words, and adjacent pairs of them."""

    terms: dict[str, Any] = {"ngram_range": (1, 2)}

    def __init__(self, texts: Sequence[str]) -> None:
        """These decide which terms it has, and how rare each is."""
        finder = CountVectorizer(dtype=np.float32, **self.terms)
        self.width = 0
        if not any(map(finder.build_analyzer(), texts)):
            return
        counts = self._counts(texts, finder.fit_transform)
        # Columns are in alphabetical order, which breaks ties.
        kept = np.sort(np.argsort(-np.ones(len(texts)) @ counts, kind="stable")[:MOST_TERMS])
        holders = np.bincount(counts.indices)[kept]
        self.width = len(kept)
        self._rarity = (1 + np.log((1 + len(texts)) / (1 + holders))).astype(np.float32)
        self._counter = CountVectorizer(
            vocabulary=finder.get_feature_names_out()[kept], dtype=np.float32, **self.terms
        )

    def of(self, texts: Sequence[str]) -> Vectors:
        """A row for each, of length 1, or of 0 where it has none of the terms."""
        counts = self._counts(texts, self._counter.transform)
        counts.sort_indices()
        counts.data = (1 + np.log(counts.data)) * self._rarity[counts.indices]
        return normalize(counts, copy=False)

    def _counts(self, texts: Sequence[str], count: Count) -> Vectors:
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for text in texts]
        return count(list(places))[rows]


class Pieces(Words):
    """Its terms are the runs of 3 to 5 characters in space-padded words."""

    terms = {"analyzer": "char_wb", "ngram_range": (3, 5)}

    def _counts(self, texts: Sequence[str], count: Count) -> Vectors:
        if not any(map(str.strip, texts)):
            return sparse.csr_matrix((len(texts), self.width), dtype=np.float32)
        splitter = CountVectorizer(analyzer=str.split, dtype=np.float32)
        by_word = splitter.fit_transform(texts)
        return by_word @ count(sorted(splitter.vocabulary_))
