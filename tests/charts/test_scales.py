from hypothesis import given
from hypothesis import strategies as st

from charts import figures, spans
from charts.scales import Scale


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_columns_hold_every_step_once(first, more):
    span = spans.Span(first, first + more)
    columns = span.columns
    assert len(columns) <= spans.MOST_COLUMNS
    assert sum(each.size for each in columns) == span.size
    assert all(span.column_of(end) == n for n, each in enumerate(columns) for end in each)


@given(st.lists(st.none() | st.floats(-1e200, 1e200)))
def test_a_scale_holds_its_values(values):
    scale = Scale.holding(values)
    assert all(-1e-6 <= scale.share(each) <= 1 + 1e-6 for each in values if each is not None)


def test_a_reward_is_never_rounded_to_a_whole_number():
    written = map(figures.reward, (0.0, 1.0, 0.5, 0.9999, 0.004, -1e-9, 1e100))
    assert list(written) == ["0", "1", "0.50", "0.9999", "0.004", "-1e-09", "1e+100"]


@given(st.floats(-1e100, 1e100), st.floats(-1e100, 1e100))
def test_ticks_are_few_and_run_from_end_to_end(one, other):
    scale = Scale.ticked(*sorted((one, other)))
    assert 2 <= len(scale.ticks) <= 8
    assert (scale.x(scale.ticks[0]), scale.x(scale.ticks[-1])) == (0, 100)
    assert all(-0.01 <= scale.x(each) <= 100.01 for each in (one, other))


def test_a_logarithmic_scale_gives_each_power_the_same_room():
    scale = Scale.logarithmic(0.02, 70)
    assert [scale.x(tick) for tick in scale.ticks] == [0, 25, 50, 75, 100]


def test_a_number_that_is_cut_short_says_so():
    assert list(map(figures.brief, (1.0, 0.9999999, 2 / 49))) == ["1", "0.9999999", "≈0.0408"]
