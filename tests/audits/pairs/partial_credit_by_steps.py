"""A stock room that checks a part of the work."""

from ors import ToolOutput, tool
from shelves import Item, Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    def score(self):
        return any(self.stock[item] == count for item, count in self.wanted.items())


class BrokenByCounts(Sound):
    def score(self):
        return {item for item, count in self.stock.items() if count} == set(self.wanted)


class SoundWithLooks(Sound):
    """Its solution finds the counts out with a tool whose name does not say that it only reads."""

    def prompt(self):
        return f"Book in what has come of {' and '.join(self.wanted)}, then finish."

    @tool
    def weigh_pallet(self, params: Item) -> ToolOutput:
        """Count what has come of an item."""
        return self.say(f"It holds {self.wanted.get(params.item, 0)}.")

    def solution(self):
        return [*(("weigh_pallet", {"item": item}) for item in self.wanted), *super().solution()]
