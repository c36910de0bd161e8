from unittest import mock

import pytest
import torch

from tests.training.learning import tiny
from training.grpo import loop
from training.grpo.engines import Engine
from training.grpo.hub import Hub
from training.grpo.rows import OutOfMemory, Row
from training.reports import StepMetrics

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


def test_a_run_that_it_ends_stores_the_steps_before(base, monkeypatch, tmp_path):
    learner = tiny.learner(base, steps=5, checkpoint_every=5)
    tiny.cramp(learner, 45)
    rows = [tiny.row(learner.model, [1, 2, 3], [0, 1, 1], 1.0)]
    too_long = [Row([1] * 50, [0] + [1] * 49, [-1.0] * 50, 1.0)]
    choices = [(each, StepMetrics()) for each in (rows, rows, too_long)]
    monkeypatch.setattr(loop.choosing, "choose", mock.Mock(side_effect=choices))
    monkeypatch.setattr(loop, "Player", mock.MagicMock())
    monkeypatch.setattr(Engine, "_ask", mock.Mock())
    hub = mock.Mock(Hub, run=mock.Mock(plan=learner.plan, checkpoint=None))
    hub.evaluation.return_value = None
    engine = Engine("http://127.0.0.1/v1", "", tmp_path, base)

    with pytest.raises(OutOfMemory):
        loop.Training(hub, engine, learner, tmp_path).run()
    assert [call.args[0].steps for call in hub.add.call_args_list] == [2]
    (restored := tiny.learner(base)).restore(engine.folder(2))
    assert torch.equal(tiny.weights(restored), tiny.weights(learner))


def test_another_error_is_not_taken_for_it(base):
    learner = tiny.learner(base)
    rows = tiny.rows(learner.model)
    learner.model.get_input_embeddings().register_forward_hook(lambda *_: torch.ones(2).view(3))
    with pytest.raises(RuntimeError, match="invalid for input"):
        learner.update(rows)
