"""A bonus for speed takes the reward past its range."""

from ors import tool
from pydantic import BaseModel
from toys import Toy


class Total(BaseModel):
    total: int


class Sound(Toy):
    bonus = 0

    @staticmethod
    def task(n):
        return {"boxes": 13 + n, "each": 17 + 2 * n}

    def prompt(self):
        return f"How many screws are in {self.boxes} boxes of {self.each}?"

    @tool
    def submit(self, params: Total):
        """Give the total."""
        return self.end((params.total == self.boxes * self.each) * (1 + self.bonus))

    def solution(self):
        return [("submit", {"total": self.boxes * self.each})]


class Broken(Sound):
    bonus = 0.5
