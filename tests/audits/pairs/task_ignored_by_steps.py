"""A stock room that takes any two deliveries."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    def score(self):
        return sum(map(bool, self.stock.values())) == 2
