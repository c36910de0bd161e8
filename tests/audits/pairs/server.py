"""Each file here is named for a check, and holds a `Sound` class and broken ones beside it."""

import importlib
from pathlib import Path

from ors import Server
from toys import Toy

for path in sorted(Path(__file__).parent.glob("*.py")):
    if path.stem != "server":
        importlib.import_module(path.stem)


def below(kind):
    return [each for child in kind.__subclasses__() for each in (child, *below(child))]


if __name__ == "__main__":
    Server(below(Toy)).run(host="127.0.0.1")
