from itertools import permutations
from random import Random
from statistics import mean

import pytest


@pytest.fixture(scope="module")
def seating(load_example):
    return load_example("seating-plan")["SeatingPlan"]


@pytest.fixture(scope="module")
def sample(seating):
    return seating.list_tasks("train")[:24] + seating.list_tasks("test")[:12]


@pytest.fixture(scope="module")
def small(seating):
    tasks = seating.list_tasks("train") + seating.list_tasks("test")
    return [task for task in tasks if task["level"] <= 3]


def submit(order):
    return [("submit", {"order": order})]


def orders_that_fit(guests, clues):
    plans = ({guest: i for i, guest in enumerate(order, 1)} for order in permutations(guests))
    return [list(seats) for seats in plans if all(clue.holds(seats) for clue in clues)]


def test_the_solution_earns_full_reward(seating, sample, play):
    for task in sample:
        puzzle = seating(task)
        end = play(puzzle, puzzle.solution())
        assert (end.reward, end.finished, end.metadata) == (1.0, True, {"success": True})


def test_the_first_task_is_the_one_in_the_readme(seating, play):
    puzzle = seating(seating.list_tasks("train")[0])
    assert "Vera sits directly left of Ines." in puzzle.get_prompt()[0].text
    assert play(puzzle, submit(["Vera", "Ines", "Rosa"])).reward == 1.0


def test_case_and_spacing_do_not_matter(seating, sample, play):
    puzzle = seating(sample[1])
    assert play(puzzle, submit([f" {name.upper()} " for name in puzzle.puzzle.order])).reward == 1.0


def test_exactly_one_order_fits_and_every_clue_is_needed(seating, sample):
    for puzzle in (seating(task).puzzle for task in sample if task["level"] <= 4):
        assert orders_that_fit(puzzle.order, puzzle.clues) == [puzzle.order]
        for spare in puzzle.clues:
            others = [clue for clue in puzzle.clues if clue is not spare]
            assert len(orders_that_fit(puzzle.order, others)) > 1


def test_junk_and_near_misses_earn_nothing(seating, sample, play):
    order = seating(sample[2]).puzzle.order
    junk = [[], [""] * 5, ["nan"], ["x" * 100_000], ["\ud800"], seating(sample[8]).puzzle.order]
    near = [order[:-1], order[::-1], order * 2, [*order[:-2], order[-1], order[-2]]]
    for answer in junk + near:
        end = play(seating(sample[2]), submit(answer))
        assert (end.reward, end.finished, end.metadata) == (0.0, True, {"success": False})


def test_guessing_earns_little_even_on_the_small_levels(seating, small, play):
    rng = Random(0)
    puzzles = [seating(task) for task in small[:300]]
    guesses = [rng.sample(p.puzzle.order, len(p.puzzle.order)) for p in puzzles]
    assert mean(play(p, submit(g)).reward for p, g in zip(puzzles, guesses, strict=True)) < 0.12


def test_there_is_no_second_attempt(seating, sample, play):
    puzzle = seating(sample[0])
    play(puzzle, submit([]))
    assert play(puzzle, puzzle.solution()).reward is None


def test_no_puzzle_repeats_on_the_levels_small_enough_to_collide(seating, small):
    assert len({tuple(seating(task).puzzle.order) for task in small}) == len(small)


def test_a_task_is_the_same_every_time(seating, sample):
    for task in sample[:6]:
        assert seating(task).get_prompt() == seating(task).get_prompt()


def test_a_spec_is_only_a_level_and_a_seed_of_its_own(seating):
    tasks = seating.list_tasks("train") + seating.list_tasks("test")
    assert all(task.keys() == {"level", "seed"} for task in tasks)
    assert len({task["seed"] for task in tasks}) == len(tasks)
