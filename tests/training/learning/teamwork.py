"""Updates that one process and several should agree on. torchrun runs this file."""

import sys
from pathlib import Path

import safetensors.torch

from tests.training.learning import tiny
from training.grpo.rows import OutOfMemory


def lead(learner, checkpoint):
    learner.restore(checkpoint)
    found = {}
    for seed, count in enumerate([7, 1, 0, 4]):
        rows = tiny.rows(learner.model, count, seed, shift=0.1)
        if rows:
            found[f"gradient {seed}"] = tiny.gradient(learner, rows)
        else:
            learner.update(rows)
    return found | {"weights": tiny.weights(learner)}


def main(base, folder):
    with tiny.learner(base, micro_batch_tokens=40) as learner:
        if not learner.leads:
            tiny.cramp(learner, 100)
            return learner.follow()
        safetensors.torch.save_file(lead(learner, folder), folder / "found.safetensors")
        long = tiny.row(learner.model, [1] * 120, [0] + [1] * 119, 1)
        try:
            learner.update([long, long])
        except OutOfMemory as error:
            (folder / "error").write_text(str(error))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
