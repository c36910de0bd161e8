"""A library desk whose tools trust what they are given."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Shelf(BaseModel):
    shelf: int


class Answer(BaseModel):
    answer: str


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"first": 140 + 9 * n}

    def begin(self):
        self.shelves = [self.first, self.first + 31]

    def prompt(self):
        return f"How many books are on shelves 0 and 1 of room {self.first // 9} together?"

    def books_on(self, shelf):
        return self.shelves[shelf] if shelf in (0, 1) else "There is no such shelf."

    def is_right(self, answer):
        return answer.strip() == str(sum(self.shelves))

    @tool
    def count(self, params: Shelf) -> ToolOutput:
        """Count the books on a shelf."""
        return self.say(self.books_on(params.shelf))

    @tool
    def submit(self, params: Answer) -> ToolOutput:
        """Give the total."""
        return self.end(self.is_right(params.answer))

    def solution(self):
        return [("count", {"shelf": 0}), ("submit", {"answer": str(sum(self.shelves))})]


class Broken(Sound):
    def is_right(self, answer):
        return int(answer) == sum(self.shelves)


class BrokenInTool(Sound):
    def books_on(self, shelf):
        return self.shelves[shelf]
