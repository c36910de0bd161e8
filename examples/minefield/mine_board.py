"""A minesweeper board: its geometry, what opens, and how it is shown."""

from dataclasses import dataclass, field
from functools import cache
from itertools import product
from string import ascii_uppercase

Cell = tuple[int, int]  # Row and column, from zero.


def cell_name(cell: Cell) -> str:
    row, column = cell
    return f"{ascii_uppercase[column]}{row + 1}"


@cache
def grid(size: int) -> frozenset[Cell]:
    return frozenset(product(range(size), range(size)))


@cache
def around(cell: Cell, size: int) -> frozenset[Cell]:
    row, column = cell
    square = product(range(row - 1, row + 2), range(column - 1, column + 2))
    return grid(size).intersection(square) - {cell}


@dataclass
class Board:
    size: int
    mines: frozenset[Cell]
    # The open cells, each with the number that it shows.
    numbers: dict[Cell, int] = field(default_factory=dict)

    @property
    def safe_left(self) -> int:
        return self.size**2 - len(self.mines) - len(self.numbers)

    def copy(self) -> "Board":
        return Board(self.size, self.mines, dict(self.numbers))

    def find(self, name: str) -> Cell | None:
        return {cell_name(cell): cell for cell in grid(self.size)}.get(name.strip().upper())

    def open(self, cell: Cell) -> None:
        """Open a safe cell. A zero opens its neighbours too."""
        neighbours = around(cell, self.size)
        self.numbers[cell] = len(neighbours & self.mines)
        if self.numbers[cell] == 0:
            for neighbour in neighbours:
                if neighbour not in self.numbers:
                    self.open(neighbour)

    def render(self) -> str:
        lines = ["  " + " ".join(ascii_uppercase[: self.size])]
        for row in range(self.size):
            marks = (str(self.numbers.get((row, column), "#")) for column in range(self.size))
            lines.append(f"{row + 1} {' '.join(marks)}")
        return "\n".join(lines)
