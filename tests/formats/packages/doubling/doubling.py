"""A generator whose entries do not survive JSON, and whose scorer can be made to raise."""

from dataclasses import dataclass
from fractions import Fraction
from random import Random

from reasoning_gym.dataset import ProceduralDataset
from reasoning_gym.factory import register_dataset


@dataclass
class Config:
    seed: int | None = None
    size: int = 10


class Doubling(ProceduralDataset):
    def __init__(self, config):
        super().__init__(config, config.seed, config.size)

    def __getitem__(self, index):
        half = Fraction(Random(self.seed + index).randrange(10**5, 10**6), 7)
        answer = {"answer": str(2 * half), "metadata": {"exactly": 2 * half}}
        return {"question": f"What is twice {half}?", **answer}

    def score_answer(self, answer, entry):
        return float(Fraction(answer) == entry["metadata"]["exactly"])


register_dataset("doubling", Doubling, Config)
