"""The two fixed similarities between tasks, each as vectors whose dot product it is."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from training.curriculum.features import outlines, syntax
from training.curriculum.features.masking import mask
from training.curriculum.features.materials import LONGEST_INSTRUCTION, Material
from training.curriculum.features.sketches import Sketch
from training.curriculum.features.tfidf import Pieces, Words
from training.curriculum.scheduling.shapes import Vectors

WORDS, PIECES, CHECKS, SYNTAX, WHOLE, TOPOLOGY = 0.35, 0.10, 0.20, 0.15, 0.20, 0.25
# A larger pool is sketched. Exact rows take 5 kB or more each, and are slow to multiply.
LARGEST_EXACT = 8192
CONCRETE_WIDTH, ABSTRACT_WIDTH = 256, 64
ROWS_AT_ONCE = 2048


class View(NamedTuple):
    weight: float
    kind: type[Words]
    text_of: Callable[[Material], str]


class Relation:
    """Views side by side, each scaled by the root of its share. An empty one has no share."""

    def __init__(self, views: Sequence[View], sample: Sequence[Material]) -> None:
        texts = _texts(views, sample)
        fitted = {view: view.kind(texts[view.text_of]) for view in views}
        self._views = {view: terms for view, terms in fitted.items() if terms.width}

    def of(self, materials: Sequence[Material]) -> Vectors:
        if not self._views:
            return sparse.csr_matrix((len(materials), 1), dtype=np.float32)
        texts = _texts(list(self._views), materials)
        total = sum(view.weight for view in self._views)
        parts = [
            terms.of(texts[view.text_of]) * math.sqrt(view.weight / total)
            for view, terms in self._views.items()
        ]
        return sparse.hstack(parts, format="csr")


def vectors(
    materials: Sequence[Material], check: Callable[[], None] = lambda: None
) -> tuple[Vectors, Vectors]:
    """Concrete and abstract. `check` is called now and then, and may raise to stop the work."""
    return (
        _vectors(list(concrete_views(materials)), materials, CONCRETE_WIDTH, check),
        _vectors([View(1, Words, _categories)], materials, ABSTRACT_WIDTH, check),
    )


def concrete_views(materials: Sequence[Material]) -> Iterator[View]:
    if any(each.state or _descriptions(each) for each in materials):
        yield from (View(WORDS, Words, _instruction), View(WHOLE, Words, _whole))
    else:  # The two would be the same.
        yield View(WORDS + WHOLE, Words, _instruction)
    yield View(PIECES, Pieces, _instruction)
    yield View(CHECKS, Words, _descriptions)
    yield View(SYNTAX, Words, _syntax)
    if all(each.topology for each in materials):
        yield View(TOPOLOGY, Words, _topology)


def _vectors(
    views: Sequence[View], materials: Sequence[Material], width: int, check: Callable[[], None]
) -> Vectors:
    if len(materials) <= LARGEST_EXACT:
        return Relation(views, materials).of(materials)
    # Not every nth, since a pool may take its environments in turn.
    drawn = np.random.default_rng(0).choice(len(materials), LARGEST_EXACT, replace=False)
    sample = [materials[task] for task in drawn]
    relation = Relation(views, sample)
    sketch = Sketch(relation.of(sample[:ROWS_AT_ONCE]), width)
    rows = np.empty((len(materials), width), np.float32)
    for first in range(0, len(materials), ROWS_AT_ONCE):
        check()
        block = slice(first, first + ROWS_AT_ONCE)
        rows[block] = sketch.of(relation.of(materials[block]))
    return rows


def _texts(views: Sequence[View], materials: Sequence[Material]) -> dict[object, list[str]]:
    return {text_of: list(map(text_of, materials)) for text_of in {v.text_of for v in views}}


def _instruction(material: Material) -> str:
    return mask(material.instruction[:LONGEST_INSTRUCTION])


def _descriptions(material: Material) -> str:
    return mask(" ".join(check.description for check in material.checks if check.description))


def _syntax(material: Material) -> str:
    return mask(" ".join(syntax.tokens(check.code) for check in material.checks))


def _whole(material: Material) -> str:
    return f"{_instruction(material)} {_descriptions(material)} {mask(material.state)}"


def _topology(material: Material) -> str:
    return mask(msgspec.json.encode(material.topology, order="sorted").decode())


def _categories(material: Material) -> str:
    """Not masked, or every count would become the same placeholder."""
    return " ".join(material.topology.tokens() if material.topology else outlines.tokens(material))
