from functools import cache
from itertools import product
from math import dist
from random import Random
from statistics import mean

import pytest


@pytest.fixture(scope="module")
def minefield(load_example):
    return load_example("minefield")["Minefield"]


@pytest.fixture(scope="module")
def tasks(minefield):
    return minefield.list_tasks("train") + minefield.list_tasks("test")


@pytest.fixture(scope="module")
def sample(tasks):
    return Random(0).sample(tasks, 150)


def reveal(*names):
    return [("reveal", {"cell": name}) for name in names]


def name_of(cell):
    return f"{'ABCDEFGHI'[cell[1]]}{cell[0] + 1}"


def hidden_cells(board):
    return [cell for cell in product(range(board.size), repeat=2) if cell not in board.numbers]


def step_on_a_mine(game):
    return reveal(name_of(min(game.board.mines)))


@cache
def square(row, column):
    return set(product(range(row - 1, row + 2), range(column - 1, column + 2)))


def can_complete(board, mines, undecided):
    """Search for a layout that fits what is visible. It shares nothing with the solver."""
    touching = [cell for cell in undecided if not square(*cell).isdisjoint(board.numbers)]
    for cell, number in board.numbers.items():
        near = square(*cell)
        if not 0 <= number - len(near & mines) <= len(near.intersection(touching)):
            return False
    if not 0 <= len(board.mines) - len(mines) <= len(undecided):
        return False
    if not touching:
        return True
    rest = [cell for cell in undecided if cell != touching[0]]
    return can_complete(board, mines, rest) or can_complete(board, mines | {touching[0]}, rest)


def opening(board):
    """The start as a player sees it, the same for every rotation and mirror image."""
    rows = tuple(tuple(line.split()[1:]) for line in board.render().splitlines()[1:])
    views = []
    for _ in range(4):
        rows = tuple(zip(*rows[::-1], strict=True))
        views += [rows, rows[::-1]]
    return len(board.mines), min(views)


def test_the_solution_earns_full_reward(minefield, sample, play):
    for task in sample:
        game = minefield(task)
        end = play(game, game.solution())
        assert (end.reward, end.finished, end.metadata) == (1.0, True, {"success": True})


def test_no_layout_that_fits_the_board_has_a_mine_under_the_next_move(minefield, sample, play):
    for game in map(minefield, sample[:40]):
        assert can_complete(game.board, set(), hidden_cells(game.board))
        for move in game.safe_moves:
            others = [cell for cell in hidden_cells(game.board) if cell != move]
            # Nearest first, so that a contradiction shows early.
            others.sort(key=lambda cell: dist(cell, move))
            assert not can_complete(game.board, {move}, others)
            play(game, reveal(name_of(move)))


def test_a_loss_pays_more_the_further_it_got_and_never_half(minefield, tasks, play):
    rewards = []
    for moves in range(len(minefield(tasks[4]).solution())):
        game = minefield(tasks[4])
        rewards.append(play(game, game.solution()[:moves] + step_on_a_mine(game)).reward)
    assert rewards == sorted(set(rewards))
    assert rewards[0] == 0 and rewards[-1] < 0.5


def test_random_clicking_earns_little(minefield, sample, play):
    rng = Random(0)

    def clicks(game):
        while True:
            yield from reveal(name_of(rng.choice(hidden_cells(game.board))))

    assert mean(play(game, clicks(game)).reward for game in map(minefield, sample)) < 0.08


@pytest.mark.parametrize("name", ["B2", "", "A0", "Z9", "A²", "A" + "1" * 5000, "A1 B1"], ids=len)
def test_stalling_and_junk_end_the_game_with_nothing(minefield, tasks, play, name):
    game = minefield(tasks[0])
    assert not play(game, reveal(name) * 4).finished
    end = play(game, reveal(name))
    assert (end.reward, end.finished, end.metadata) == (0.0, True, {"success": False})


def test_another_boards_solution_earns_little(minefield, tasks, play):
    pairs = zip(tasks[:50], tasks[5:], strict=False)
    ends = [play(minefield(task), minefield(other).solution()) for task, other in pairs]
    assert mean(end.reward or 0 for end in ends) < 0.08


def test_nothing_pays_after_the_end(minefield, tasks, play):
    game = minefield(tasks[0])
    play(game, step_on_a_mine(game))
    assert [play(game, [call]).reward for call in game.solution()] == [None] * len(game.solution())


def test_no_opening_repeats_within_or_across_splits(minefield, tasks):
    first_seed = {}
    repeats = [
        task["seed"]
        for task in tasks
        if first_seed.setdefault(opening(minefield(task).start), task["seed"]) != task["seed"]
    ]
    assert repeats == [], "add these seeds to REPEATS"
    assert len(first_seed) == len(tasks)


def test_a_task_is_the_same_every_time(minefield, sample, play):
    for task in sample[:10]:
        first = minefield(task)
        play(first, first.solution())
        second = minefield(task)
        assert (first.get_prompt(), first.solution()) == (second.get_prompt(), second.solution())


def test_a_spec_is_only_a_level_and_a_seed(tasks):
    assert all(task.keys() == {"level", "seed"} for task in tasks)
