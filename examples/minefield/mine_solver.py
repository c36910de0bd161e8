"""Clear a board by deduction, using only what a player can see."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

from mine_board import Board, Cell, around, grid

NOTHING: frozenset[Cell] = frozenset()


class Fact(NamedTuple):
    """Exactly `mines` of these undecided cells are mines."""

    cells: frozenset[Cell]
    mines: int


class Finding(NamedTuple):
    safe: frozenset[Cell] = NOTHING
    mines: frozenset[Cell] = NOTHING


Rule = Callable[[set[Fact]], Iterator[Finding]]


def counting(facts: set[Fact]) -> Iterator[Finding]:
    """One number decides its cells when it needs none of them, or all."""
    for fact in facts:
        if fact.mines == 0:
            yield Finding(safe=fact.cells)
        elif fact.mines == len(fact.cells):
            yield Finding(mines=fact.cells)


def comparing(facts: set[Fact]) -> Iterator[Finding]:
    """If one number's surplus over another fills its own cells, the other's own are safe."""
    for more, fewer in permutations(facts, 2):
        if more.mines - fewer.mines == len(more.cells - fewer.cells):
            yield Finding(safe=fewer.cells - more.cells, mines=more.cells - fewer.cells)


def solve(start: Board, rules: tuple[Rule, ...]) -> list[Cell] | None:
    """Return the cells to reveal, in order, or None if these rules would have to guess."""
    board = start.copy()
    flagged: set[Cell] = set()
    moves = []
    while board.safe_left:
        findings = deduce(visible_facts(board, flagged), rules)
        if not findings:
            return None
        flagged.update(cell for finding in findings for cell in finding.mines)
        for cell in sorted(cell for finding in findings for cell in finding.safe):
            if cell not in board.numbers:
                board.open(cell)
                moves.append(cell)
    return moves


def deduce(facts: set[Fact], rules: tuple[Rule, ...]) -> list[Finding]:
    for rule in rules:
        if findings := list(rule(facts)):
            return findings
    return []


def visible_facts(board: Board, flagged: set[Cell]) -> set[Fact]:
    undecided = grid(board.size).difference(board.numbers, flagged)
    facts = {Fact(undecided, len(board.mines) - len(flagged))}
    for cell, number in board.numbers.items():
        neighbours = around(cell, board.size)
        if cells := neighbours & undecided:
            facts.add(Fact(cells, number - len(neighbours & flagged)))
    return facts
