"""A spoilt list of the lamps that are lit earns most of what the right one does."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Lamps(BaseModel):
    lamps: list[int]


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"first": n + 1}

    def begin(self):
        self.lit = [int(lamp in (self.first, 2 * self.first)) for lamp in range(25)]

    def prompt(self):
        return f"Of lamps 0 to 24, lamp {self.first} and its double are lit. Give each one's state."

    def grade(self, lamps):
        """By the lit ones, of which a blank has none."""
        given, lit = ({n for n, on in enumerate(each) if on} for each in (lamps, self.lit))
        return len(given & lit) / len(given | lit) * (len(lamps) == len(self.lit))

    @tool
    def submit(self, params: Lamps) -> ToolOutput:
        """Give 1 for a lamp that is lit, and 0 for one that is not."""
        return self.end(self.grade(params.lamps))

    def solution(self):
        return [("submit", {"lamps": self.lit})]


class Broken(Sound):
    def grade(self, lamps):
        return sum(a == b for a, b in zip(lamps, self.lit, strict=False)) / len(self.lit)


class BrokenByPrefix(Sound):
    def grade(self, lamps):
        return bool(lamps) and lamps == self.lit[: len(lamps)]


class Words(BaseModel):
    words: str


class SoundByWords(Toy):
    """With its number blanked, the answer still has the words that took solving."""

    @staticmethod
    def task(n):
        return {"given": [str(n + 5)] + [letter * (n + 2) for letter in "zyxw"]}

    def begin(self):
        self.words = self.given[::-1]

    def prompt(self):
        return f"Reverse these: {' '.join(self.given)}"

    @tool
    def submit(self, params: Words) -> ToolOutput:
        """Give the words."""
        given = params.words.split()
        right = sum(a == b for a, b in zip(given, self.words, strict=False))
        return self.end(right / max(len(given), len(self.words)))

    def solution(self):
        return [("submit", {"words": " ".join(self.words)})]
