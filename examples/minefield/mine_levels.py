"""Deal boards until one is solvable and as hard as its level says."""

from dataclasses import dataclass
from random import Random

from mine_board import Board, Cell, around, grid
from mine_solver import comparing, counting, solve


@dataclass(frozen=True)
class Level:
    size: int
    mines: int
    # Keeps out boards that a few lucky clicks would clear.
    min_moves: int
    needs_comparing: bool


LEVELS = {
    1: Level(size=6, mines=6, min_moves=4, needs_comparing=False),
    2: Level(size=7, mines=8, min_moves=8, needs_comparing=False),
    3: Level(size=7, mines=9, min_moves=10, needs_comparing=True),
    4: Level(size=8, mines=12, min_moves=14, needs_comparing=True),
    5: Level(size=9, mines=17, min_moves=22, needs_comparing=True),
}

# The share of the board open at the start. Small openings look alike, so tasks would repeat.
MIN_OPENING = 0.4


def generate(level: Level, seed: int) -> tuple[Board, list[Cell]]:
    """Return a board with its start opened, and the moves that clear it."""
    rng = Random(seed)
    while True:
        board = deal(level, rng)
        if moves := moves_if_suitable(board, level):
            return board, moves


def deal(level: Level, rng: Random) -> Board:
    start = rng.choice(sorted(grid(level.size)))
    elsewhere = grid(level.size) - around(start, level.size) - {start}
    board = Board(level.size, frozenset(rng.sample(sorted(elsewhere), level.mines)))
    board.open(start)
    return board


def moves_if_suitable(board: Board, level: Level) -> list[Cell] | None:
    if len(board.numbers) < level.size**2 * MIN_OPENING:
        return None
    moves = solve(board, (counting,))
    if level.needs_comparing:
        moves = solve(board, (counting, comparing)) if moves is None else None
    return moves if moves and len(moves) >= level.min_moves else None
