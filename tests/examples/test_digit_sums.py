import csv

import pytest

from tests.examples.conftest import EXAMPLES
from tests.hubs import eventually

PACKAGE = EXAMPLES / "training/digit-sums"


def test_no_held_out_pair_is_trained_on_in_either_order():
    pairs = {"train": set(), "test": set()}
    for row in csv.DictReader((PACKAGE / "tasks.csv").read_text().splitlines()):
        a, _, b, *_ = row["question"].split()
        assert int(a) + int(b) == int(row["answer"])
        pairs[row["split"]].add(frozenset((a, b)))
    assert len(pairs["test"]) == 6
    assert not pairs["train"] & pairs["test"]


@pytest.fixture(scope="module")
def environment(admin):
    return admin.publish(PACKAGE)


@pytest.mark.parametrize(("reply", "reward"), [("1 + 1 = 2", 1), ("2 or 3", 0), ("Two.", 0)])
def test_the_last_number_counts(admin, environment, reply, reward):
    episode = admin.start(environment, "train")
    episode.step(text=reply)
    eventually(lambda: episode.read()["status"] != "grading", 120)
    assert episode.read()["reward"] == reward
