"""A task table of the sums below 10."""

import csv
import random
from collections.abc import Callable
from pathlib import Path

PAIRS = [(a, b) for a in range(1, 9) for b in range(1, 10 - a)]
# In both orders, so that 3 + 4 is not held out while 4 + 3 is trained on.
HELD_OUT = random.Random(0).sample([{a, b} for a, b in PAIRS if a < b], 6)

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
        for a, b in PAIRS:
            table.writerow(
                [f"{a} + {b} = ?", answer(a + b), "test" if {a, b} in HELD_OUT else "train"]
            )
    return package
