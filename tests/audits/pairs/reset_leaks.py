"""A stock room whose shelves outlast the episode."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    shelves = Shelves().empty_shelves()

    def empty_shelves(self):
        return self.shelves


class BrokenBeside(Sound):
    """It clears them at each start, under whoever is still using them."""

    shelves = {}

    def empty_shelves(self):
        self.shelves.update(super().empty_shelves())
        return self.shelves
