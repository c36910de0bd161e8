import random

import pytest
from msgspec.structs import replace

from workshop.shaping import diagnostics
from workshop.shaping.diagnostics import Diagnostic, Label
from workshop.shaping.shapes import Description, DryRun, Episodes, Misreading

FIELDS = {"carrying": "", "event_text": ""}
SPARSE = Description("Maze-v0", "", "", "An int.", FIELDS, 640, has_success=True, is_dense=False)
DENSE = replace(SPARSE, is_dense=True)
NO_SIGNAL = replace(SPARSE, has_success=False)


def played(solved, reward, count=100):
    """Each success earns the environment's 1."""
    success = [number < solved for number in range(count)]
    return Episodes(success, [reward] * count, list(map(float, success)), [9] * count)


def joined(*parts):
    whole = Episodes()
    for part in parts:
        whole.extend(part)
    return whole


def fired(episodes, description=SPARSE):
    return [each.name for each in diagnostics.of_training(episodes, description)]


@pytest.mark.parametrize(
    ("solved", "reward", "names"),
    [
        (0, 12.8, ["reward-hacking"]),
        (19, 0.51, ["reward-hacking"]),
        (20, 0.51, []),
        (0, 0.5, ["unearned-reward"]),
        (2, 0.33, ["unearned-reward"]),
        (0, 0.1, ["unearned-reward"]),
        (9, 0.099, ["weak-shaping"]),
        (0, -3, ["weak-shaping"]),
        (10, 0.099, []),
        (15, 0.15, []),  # All of it earned.
        (90, 1.4, []),
    ],
)
def test_each_rule_fires_up_to_its_thresholds(solved, reward, names):
    assert fired(played(solved, reward)) == names


def test_only_the_last_hundred_episodes_are_measured():
    episodes = joined(played(0, 9, count=400), played(80, 1))
    assert diagnostics.measure(episodes, SPARSE) == diagnostics.Metrics(0.8, 1, 0.8, 9)
    assert diagnostics.measure(episodes, NO_SIGNAL).success_rate is None
    assert fired(episodes) == fired(Episodes()) == []


@pytest.mark.parametrize(
    ("earlier", "before", "last", "names"),
    [
        (500, 125, 129, ["plateau"]),
        (499, 125, 129, []),
        (500, 125, 130, []),
        (500, 130, 125, []),
        (500, 224, 224, ["plateau"]),
        (500, 225, 225, []),
    ],
)
def test_a_plateau_is_flat_success_below_target_in_a_long_run(earlier, before, last, names):
    windows = played(0, 1, earlier), played(before, 1, 250), played(last, 1, 250)
    windows[-1].success.reverse()
    assert fired(joined(*windows)) == names


def trend(chance, own_gain, bonus_gain):
    own = [200 + own_gain * n / 500 + chance.gauss(0, 30) for n in range(500)]
    shaped = [each + bonus_gain * n / 500 for n, each in enumerate(own)]
    return Episodes([False] * 500, shaped, own, [200] * 500)


@pytest.mark.parametrize("description", [DENSE, NO_SIGNAL])
def test_dense_rewards_are_judged_by_their_trend_alone(description):
    chance = random.Random(0)
    assert fired(trend(chance, -50, 200), description) == ["return-trend"]
    assert fired(trend(chance, 100, 200), description) == []
    assert not any(fired(trend(chance, gain, 0), description) for gain in range(-20, 20))
    assert fired(played(0, 9, count=3), description) == []


def test_a_dry_run_floods_where_failed_episodes_are_paid_a_second_time():
    def found(repeated, description=SPARSE):
        tried = DryRun(episodes=played(1, 5, count=3), repeated=repeated)
        return [each.name for each in diagnostics.of_dry_run(tried, description)]

    assert found([0, 0.5, 0.6]) == ["flooding"]
    assert found([9, 0.5, 0.5]) == found([]) == found([9, 9, 9], DENSE) == []


def test_an_invented_field_is_named_with_its_line_and_the_nearest():
    tried = DryRun(invented_fields=[Misreading("is_carrying", 3)])
    (found,) = diagnostics.of_dry_run(tried, SPARSE)
    assert found.detail.startswith("Line 3 reads 'is_carrying'")
    assert found.detail.endswith("carrying, event_text. The nearest is 'carrying'.")


def test_a_failed_round_gets_the_label_of_its_first_cause():
    def label(*names, problem=""):
        return diagnostics.label([Diagnostic(name, "") for name in names], problem)

    assert label() is None
    assert label("weak-shaping") == label("plateau") == Label.WEAK
    assert label("plateau", "reward-hacking") == label("unearned-reward") == Label.FLOODING
    assert label("weak-shaping", "invented-field") == label(problem="No.") == Label.MISUNDERSTANDING
