"""A task table of the sums below 10."""

import csv
import random
from collections.abc import Callable
from pathlib import Path

PAIRS = [(a, b) for a in range(1, 9) for b in range(1, 10 - a)]
# In both orders, so that 3 + 4 is not held out while 4 + 3 is trained on.
HELD_OUT = random.Random(0).sample([{a, b} for a, b in PAIRS if a < b], 6)
SUMS = {f"{a} + {b} = ?": a + b for a, b in PAIRS}
TRAINED = [question for question, pair in zip(SUMS, PAIRS, strict=True) if {*pair} not in HELD_OUT]

MANIFEST = """\
[tasks]
held_out = ["test"]

[harness]
system_prompt = "Be brief."

[verifier]
{verifier}
"""


def write(package: Path, verifier: str, answer: Callable[[int], str] = str) -> Path:
    package.mkdir()
    (package / "rollyard.toml").write_text(MANIFEST.format(verifier=verifier))
    with (package / "tasks.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["question", "answer", "split"])
        for question, total in SUMS.items():
            table.writerow([question, answer(total), "train" if question in TRAINED else "test"])
    return package
