"""The two fixed similarities between tasks, each as vectors whose dot product it is."""

import math
from collections.abc import Callable, Iterator, Sequence

import msgspec
import numpy as np
from scipy import sparse

from training.curriculum.features import outlines, syntax, tfidf
from training.curriculum.features.masking import mask
from training.curriculum.features.materials import Material
from training.curriculum.features.tfidf import View
from training.curriculum.scheduling.shapes import Vectors

WORDS, PIECES, CHECKS, SYNTAX, WHOLE, TOPOLOGY = 0.35, 0.10, 0.20, 0.15, 0.20, 0.25
ROWS_AT_ONCE = 4096


def vectors(materials: Sequence[Material]) -> tuple[Vectors, Vectors]:
    """Concrete and abstract."""
    # Not masked, or every count would become the same placeholder.
    abstract = View(map(_categories, materials), tfidf.words)
    return _stack(list(_views(materials)), len(materials)), _stack([(1, abstract)], len(materials))


def _views(materials: Sequence[Material]) -> Iterator[tuple[float, View]]:
    def view(text_of: Callable[[Material], str]) -> View:
        return View((mask(text_of(each)) for each in materials), tfidf.words)

    instructions = [mask(each.instruction) for each in materials]
    if any(each.state or _descriptions(each) for each in materials):
        yield WHOLE, view(lambda each: f"{each.instruction} {_descriptions(each)} {each.state}")
        yield WORDS, View(instructions, tfidf.words)
    else:  # The two would be the same.
        yield WORDS + WHOLE, View(instructions, tfidf.words)
    yield CHECKS, view(_descriptions)
    yield SYNTAX, view(lambda each: " ".join(syntax.tokens(check.code) for check in each.checks))
    if all(each.topology for each in materials):
        yield (
            TOPOLOGY,
            view(lambda each: msgspec.json.encode(each.topology, order="sorted").decode()),
        )
    yield PIECES, View(instructions, tfidf.pieces)


def _descriptions(material: Material) -> str:
    return " ".join(check.description for check in material.checks if check.description)


def _categories(material: Material) -> str:
    return " ".join(material.topology.tokens() if material.topology else outlines.tokens(material))


def _stack(views: list[tuple[float, View]], tasks: int) -> Vectors:
    """Side by side, each scaled by the root of its share. One that is empty for all has none."""
    if not (views := [(weight, view) for weight, view in views if view.width]):
        return sparse.csr_matrix((tasks, 1), dtype=np.float32)
    total = sum(weight for weight, _ in views)
    ends = np.cumsum(np.append(0, sum(view.lengths for _, view in views)))
    # Filled a block at a time: stacking whole views would hold them three times over.
    values, columns = np.empty(ends[-1], np.float32), np.empty(ends[-1], np.int32)
    for first in range(0, tasks, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        parts = [view[rows] * math.sqrt(weight / total) for weight, view in views]
        block = sparse.hstack(parts, format="csr")
        span = slice(ends[first], ends[first] + block.nnz)
        values[span], columns[span] = block.data, block.indices
    return sparse.csr_matrix((values, columns, ends), (tasks, sum(view.width for _, view in views)))
