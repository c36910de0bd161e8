import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from charts import histograms
from tests import rows

FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(FLOATS, min_size=1) | st.lists(st.floats(0, 1), min_size=7))
@example([n / 10 for n in range(11)])
@example([1 + n * 2**-52 for n in range(9)])
@example([1.7976931348623157e308] * 3)
def test_each_bar_counts_the_rewards_between_its_edges(rewards):
    bars = histograms.bars(rewards)
    for bar in bars:
        inside = [
            r for r in rewards if bar.low <= r < bar.high or (bar.is_closed and r == bar.high)
        ]
        assert bar.episodes == len(inside)
    assert sum(bar.episodes for bar in bars) == len(rewards)
    assert len(bars) <= histograms.MOST_BARS + 1


@pytest.mark.parametrize("query", ["", "?reward_min=0.12&reward_below=0.93&model=m"])
def test_each_bar_opens_the_episodes_that_it_counted(team, query):
    quiz = rows.release(team.writer)
    for reward in (0, 0, 0.1, 0.12, 0.3, 0.31, 0.5, 0.7, 0.8, 0.92, 0.94, 1, None):
        rows.episode(team.writer, quiz, reward=reward, model="m")
    rows.episode(team.writer, quiz, reward=0.5, custom=True, model="m")
    fault = {"fault_source": "hub", "fault_kind": "crash"}
    rows.episode(team.writer, quiz, status="failed", reward=None, **fault)
    browser, address = rows.browser(team.writer), "/envs/acme/quiz/episodes/"
    chart = browser.get(address + query).context["chart"]

    assert (chart.mean, chart.custom) == ("0.5214" if query else "0.4742", 1)
    assert [column.of.episodes for column in chart.others] == ([0, 0] if query else [1, 1])
    for column in filter(lambda column: column.of.episodes, chart.rewards + chart.others):
        page = browser.get(address + column.of.link).context["page"]
        assert len(page.episodes) == column.of.episodes, column.of.title
