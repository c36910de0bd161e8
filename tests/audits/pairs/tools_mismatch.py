"""A stockroom whose list of tools promises more than its code does."""

from typing import Literal

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Shelf(BaseModel):
    shelf: Literal["top", "bottom"]


class Total(BaseModel):
    total: int


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"room": f"R{n + 1}", "top": 113 + n, "bottom": 217 + 2 * n}

    def begin(self):
        self.shelves = {"top": self.top, "bottom": self.bottom}

    def prompt(self):
        return f"How many jars are in room {self.room}?"

    def keeper(self):
        return "Ada keeps this room."

    @tool
    def count_jars(self, params: Shelf) -> ToolOutput:
        """Count the jars on a shelf."""
        return self.say(f"{self.shelves[params.shelf]} jars.")

    @tool
    def get_keeper(self) -> ToolOutput:
        """Say who keeps the room."""
        return self.say(self.keeper())

    @tool
    def submit(self, params: Total) -> ToolOutput:
        """Give the total."""
        return self.end(params.total == self.top + self.bottom)

    def solution(self):
        counting = [("count_jars", {"shelf": shelf}) for shelf in self.shelves]
        return [*counting, ("submit", {"total": self.top + self.bottom})]


class Broken(Sound):
    def keeper(self):
        raise NotImplementedError


class BrokenByOption(Sound):
    def begin(self):
        self.shelves = {"top": self.top + self.bottom}
