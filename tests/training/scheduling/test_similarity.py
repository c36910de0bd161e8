import numpy as np
import pytest
from scipy import sparse

from training.curriculum.scheduling.similarity import BLOCK, Similarity


@pytest.mark.parametrize("tasks", [40, BLOCK + 1])
@pytest.mark.parametrize("width", [30, BLOCK + 1])
def test_sparse_vectors_have_the_similarities_of_dense_ones(tasks, width):
    rng = np.random.default_rng(0)
    rows = np.zeros((40, width), np.float32)
    rows[1:, -30:] = rng.random((39, 30)) * (rng.random((39, 30)) < 0.2) / 3
    padded = sparse.vstack([sparse.csr_matrix(rows), sparse.csr_matrix((tasks - 40, width))])
    thin, dense = Similarity(padded.tocsr().astype(np.float32)), Similarity(rows)
    many, few, empty = np.arange(40), np.array([7, 3, 9]), np.array([0])
    for pair in [(many, few), (few, many), (many, empty)]:
        assert thin.between(*pair) == pytest.approx(dense.between(*pair), abs=2e-9)
    assert thin.centrality(many) == pytest.approx(dense.centrality(many), abs=2e-9)
