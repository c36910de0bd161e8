"""A stock room that pays for what is left intact."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    def score(self):
        return sum(n == self.wanted.get(item, 0) for item, n in self.stock.items()) / 6
