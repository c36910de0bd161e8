"""The example `digit-sums`, and copies of it that are rewarded in other ways."""

import csv
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/training/digit-sums"
ROWS = list(csv.DictReader((EXAMPLE / "tasks.csv").read_text().splitlines()))
TRAINED = [row["question"] for row in ROWS if row["split"] == "train"]


def write(package: Path, verifier: str, answer: str = "") -> Path:
    """With an `answer`, every task has that one."""
    package.mkdir()
    manifest = (EXAMPLE / "rollyard.toml").read_text().partition("[verifier]")[0]
    (package / "rollyard.toml").write_text(f"{manifest}[verifier]\n{verifier}\n")
    with (package / "tasks.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(ROWS[0]))
        table.writeheader()
        table.writerows(row | {"answer": answer or row["answer"]} for row in ROWS)
    return package
