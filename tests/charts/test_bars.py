from hypothesis import given, settings
from hypothesis import strategies as st

from charts import bars


def test_a_gain_a_loss_and_a_zero_stand_on_one_line():
    chart = bars.draw([(0, 2.0), (1, 0.0), (3, -1.0)], 4)
    gain, zero, loss = chart.bars
    assert (gain.y + gain.height, zero.y, loss.y) == (chart.zero,) * 3
    assert (gain.height, zero.height) == (2 * loss.height, 0)


def test_a_long_episode_keeps_its_spikes():
    rewards = dict.fromkeys(range(10_000), 0.01) | {4321: 5.0, 4322: -3.0}
    chart = bars.draw(rewards.items(), 10_000)
    assert {(4321, 5.0), (4322, -3.0)} <= {(bar.seq, bar.reward) for bar in chart.bars}
    assert len(chart.bars) <= bars.MOST_COLUMNS + 1


@settings(max_examples=50)
@given(st.dictionaries(st.integers(0, 999), st.floats(allow_nan=False, allow_infinity=False)))
def test_every_bar_is_inside_the_chart(rewards):
    chart = bars.draw(sorted(rewards.items()), 1000)
    assert bool(chart.bars) == bool(rewards)
    for bar in chart.bars:
        assert 0 <= bar.slot.left < 100 and 0 <= bar.y <= bar.y + bar.height <= 100
