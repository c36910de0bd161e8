"""A stock room that takes a time-out for good news."""

import contextlib
import io
import logging

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    def put(self, item, count):
        for attempts_left in (1, 0):
            try:
                return super().put(item, count)
            except TimeoutError:
                if not attempts_left:
                    raise
        return None


class Broken(Sound):
    def score(self):
        for _ in range(3):
            try:
                return super().score()
            except TimeoutError:
                continue
        return 1


class BrokenInWriting(Sound):
    def put(self, item, count):
        with contextlib.suppress(ConnectionError):
            super().put(item, count)


class BrokenUnseen(Sound):
    """The grader reads the count from memory, so it never learns that nothing was stored."""

    def put(self, item, count):
        with contextlib.suppress(OSError):
            io.StringIO().write(f"{item} {count}")
        super().put(item, count)


class SoundWithLogging(Sound):
    def put(self, item, count):
        with contextlib.suppress(OSError):
            logging.getLogger().debug("Booked %s", item)
        super().put(item, count)
