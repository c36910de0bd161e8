"""Who can make a release unhealthy, and who can hide that it is."""

import random

import pytest
from scipy.stats import binomtest

from episodes.health import rule
from episodes.health.rates import Rate
from episodes.health.rule import Caller, Outcome


def sound(tasks, times=1):
    return [Outcome(task) for task in tasks] * times


def crashes(tasks, times=1, *, is_suspect=True, is_ordinary=False):
    return [Outcome(task, True, is_suspect, is_ordinary) for task in tasks] * times


def stranger(*parts, is_writer=False):
    outcomes = [outcome for part in parts for outcome in part]
    return Caller(outcomes, sum(not each.is_fault for each in outcomes), is_writer)


def writer(*parts):
    return stranger(*parts, is_writer=True)


def assess(*callers, tasks=1000):
    return rule.assess(callers, 0.05, tasks)


@pytest.mark.parametrize(("faults", "of"), [(0, 10), (1, 30), (17, 200), (40, 40), (5, 10**6)])
def test_the_interval_is_wilsons(faults, of):
    expected = binomtest(faults, of).proportion_ci(method="wilson")
    assert Rate(faults, of).interval == pytest.approx(tuple(expected))


BROKEN = {
    "its writer meets faults": [writer(crashes(range(6)), sound(range(6, 30)))],
    "its writer is alone, and plays one task": [writer(crashes([0], 30))],
    "its only trainer meets faults, with actions that work elsewhere": [
        stranger(crashes(range(10), 8, is_ordinary=True), sound(range(10, 40), 8))
    ],
    "two strangers agree, whatever a third plays": [
        stranger(crashes(range(8)), sound(range(8, 32))),
        stranger(crashes(range(3)), sound(range(3, 6))),
        stranger(sound(range(500))),
    ],
    "many meet a few each, and one plays only what works": [
        *(stranger(crashes([n]), sound(range(100, 103))) for n in range(10)),
        stranger(sound(range(500))),
    ],
    "a stranger floods its writer's faults": [
        writer(crashes(range(8)), sound(range(8, 40))),
        stranger(sound(range(500))),
    ],
    "many tasks fail to start, whoever finishes others": [
        stranger(crashes(range(10), is_suspect=False), sound(range(10, 40))),
        stranger(sound(range(10, 510))),
    ],
}
SOUND = {
    "too few have ended": [writer(crashes(range(29)))],
    "the rate is over, and the interval is not": [writer(crashes(range(8)), sound(range(8, 100)))],
    "one crashing task is repeated": [
        stranger(crashes([0], 400, is_ordinary=True), sound(range(1, 40)))
    ],
    "a few tasks that cannot start are picked out": [
        stranger(crashes(range(4), 100, is_suspect=False), sound(range(4, 30)))
    ],
    "a stranger crashes it before anyone else has played": [stranger(crashes(range(200)))],
    "a stranger crashes every other episode": [stranger(crashes(range(200)), sound(range(200)))],
    "a stranger crashes what others finish": [
        stranger(crashes(range(500), is_ordinary=True)),
        writer(sound(range(30))),
    ],
    "an honest caller's rare faults confirm nothing": [
        stranger(crashes(range(500))),
        stranger(crashes(range(5)), sound(range(5, 300))),
    ],
    "its writer debugs one task while others train": [
        writer(crashes([0], 30)),
        stranger(sound(range(1, 200))),
    ],
}


@pytest.mark.parametrize("case", BROKEN)
def test_it_is_over_when(case):
    assert assess(*BROKEN[case]).is_over


@pytest.mark.parametrize("case", SOUND)
def test_it_is_not_over_when(case):
    assert not assess(*SOUND[case]).is_over


@pytest.mark.parametrize("tasks", [1, 3, 10])
def test_a_release_with_few_tasks_can_have_enough_episodes(tasks):
    unstarted = crashes(range(tasks), 30 // tasks, is_suspect=False)
    assert assess(stranger(unstarted), tasks=tasks).is_over


def test_a_mark_stays_until_the_rate_itself_is_within_the_threshold():
    assert not assess(writer(crashes(range(8)), sound(range(8, 100)))).is_under
    assert not assess(writer(sound(range(10)))).is_under
    assert assess(writer(crashes(range(4)), sound(range(4, 100)))).is_under


def test_a_mark_that_one_stranger_caused_goes_once_others_have_finished_enough():
    alone = stranger(crashes(range(50), is_ordinary=True))
    assert assess(alone, writer(sound(range(29)))).is_over
    denied = assess(alone, writer(sound(range(30))))
    assert (denied.is_under, denied.is_disputed, denied.set_aside) == (True, True, 50)


def test_a_rate_well_under_the_threshold_is_rarely_marked_and_one_well_over_it_always():
    chance = random.Random(0)

    def marked(rate):
        callers = (
            stranger([Outcome(n, chance.random() < rate, True) for n in range(100)])
            for _ in range(3)
        )
        return assess(*callers).is_over

    assert sum(marked(0.02) for _ in range(100)) <= 1
    assert all(marked(0.2) for _ in range(100))


def test_repeats_of_one_task_do_not_push_out_a_callers_other_episodes():
    kept = rule.latest([0] * 5000 + list(range(1, 1000)), lambda task: task, 1000)
    assert kept == [0] * 30 + list(range(1, 471))
