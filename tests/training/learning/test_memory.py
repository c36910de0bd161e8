import pytest
import torch

from tests.training.learning import tiny
from training.grpo.rows import OutOfMemory

pytestmark = pytest.mark.engine


def test_micro_batches_shrink_until_they_fit_and_the_update_is_the_same(base):
    roomy, cramped = tiny.learner(base), tiny.learner(base)
    rows = tiny.rows(roomy.model, 8)
    tiny.cramp(cramped, 45)
    assert tiny.alike(tiny.gradient(roomy, rows), tiny.gradient(cramped, rows))
    assert cramped.accumulator.micro_batch_tokens < 90


def test_a_row_that_does_not_fit_alone_is_out_of_memory(base):
    learner = tiny.learner(base)
    rows, before = tiny.rows(learner.model), tiny.weights(learner)
    tiny.cramp(learner, 3)
    longest = max(row.end for row in rows)
    with pytest.raises(OutOfMemory, match=f"a sequence of {longest} tokens. Use LoRA"):
        learner.update(rows)
    assert torch.equal(before, tiny.weights(learner))


def test_another_error_is_not_taken_for_it(base):
    learner = tiny.learner(base)
    rows = tiny.rows(learner.model)
    learner.model.get_input_embeddings().register_forward_hook(lambda *_: torch.ones(2).view(3))
    with pytest.raises(RuntimeError, match="invalid for input"):
        learner.update(rows)
