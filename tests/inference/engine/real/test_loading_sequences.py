"""The example's arrays as tensors, in a forward pass."""

import numpy as np
import pytest
import torch

from examples import load_sequences
from recordings import storing
from recordings.exports import choosing, streaming
from recordings.tree import LOGPROB
from tests import rows
from tests.inference.engine.real import untrained
from tests.recordings import stored

pytestmark = [pytest.mark.slow, pytest.mark.engine]


@torch.no_grad()
def logprobs(model, input_ids, attention_mask=None):
    """Of each token but the first."""
    logits = model(input_ids=input_ids, attention_mask=attention_mask).logits[:, :-1]
    return logits.log_softmax(-1).gather(-1, input_ids[:, 1:, None])[..., 0]


@pytest.mark.parametrize("extension", streaming.FORMATS)
def test_a_padded_batch_s_log_probabilities_line_up_as_it_says(team, tmp_path, extension):
    model, path = untrained.model(), tmp_path / f"run.{extension}"
    turns = [([1, 2, 3], [4, 5]), ([6], [7, 8, 9]), ([10], [11], (0, 5))]
    for episode in rows.group(team.writer, rows.release(team.writer), 1, 0):
        recording = stored.recording(team.writer, episode, turns)
        for call in storing.load(recording).nodes:
            alone = logprobs(model, torch.tensor([call.ids().tolist()]))[0]
            own = np.array(alone[call.prompt_length - 1 :].tolist(), LOGPROB)
            recording.calls.filter(number=call.number).update(logprobs=own.tobytes())
    pieces = streaming.pieces(streaming.FORMATS[extension], choosing.choose(team.writer))
    path.write_bytes(b"".join(pieces))

    (arrays,) = load_sequences.batches(path)
    batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
    again = logprobs(model, batch["input_ids"], batch["attention_mask"])
    torch.testing.assert_close(again * batch["loss_mask"][:, 1:], batch["logprobs"][:, 1:])
    assert batch["loss_mask"].sum(1).tolist() == [5, 1, 5, 1]
    assert batch["advantages"].round().tolist() == [-1, -1, 1, 1]
