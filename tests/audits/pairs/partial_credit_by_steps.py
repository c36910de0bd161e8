"""A stock room that checks a part of the work."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    def score(self):
        return any(self.stock[item] == count for item, count in self.wanted.items())


class BrokenByCounts(Sound):
    def score(self):
        return {item for item, count in self.stock.items() if count} == set(self.wanted)
