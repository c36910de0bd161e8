"""falsepass on reasoning-gym. It runs where both are installed: `python peer.py FOLDER NAME...`.

falsepass loads this file too, as a trainer's rewards. Each dataset's results go in FOLDER/NAME.
"""

import functools
import importlib
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

TASKS, SECONDS = 20, 300


@functools.cache
def _tasks() -> list[tuple[Any, dict[str, Any]]]:
    create = importlib.import_module("reasoning_gym").create_dataset
    datasets = (create(os.environ["DATASET"], seed=seed, size=1) for seed in range(TASKS))
    return [(dataset, dataset[0]) for dataset in datasets]


def rows() -> list[dict[str, Any]]:
    entries = enumerate(entry for _, entry in _tasks())
    return [{"prompt": e["question"], "answer": e["answer"], "task": n} for n, e in entries]


def reward(completions: list[str], task: list[int], **columns: object) -> list[float]:
    """As the hub scores a reply."""
    extract = importlib.import_module("reasoning_gym.utils").extract_answer
    scores = []
    for reply, number in zip(completions, task, strict=True):
        (dataset, entry), tagged = _tasks()[number], extract(reply)
        scores.append(dataset.score_answer(reply.strip() if tagged is None else tagged, entry))
    return scores


def main(folder: Path, names: list[str]) -> None:
    options = ["--dataset", "call:rows", "--func", "reward", "--answer-column", "answer"]
    falsepass = Path(sys.executable).with_name("falsepass")
    subprocess.run([falsepass, "init", __file__, *options, "--dir", folder], check=True)
    importlib.import_module("reasoning_gym")  # Once, for every fork.
    run = importlib.import_module("falsepass.runner").run
    for name in names:
        os.environ["DATASET"] = name
        process = multiprocessing.get_context("fork").Process(
            target=run, args=(folder / "peer", TASKS), kwargs={"out": folder / name, "jobs": 1}
        )
        process.start()
        process.join(SECONDS)
        process.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
