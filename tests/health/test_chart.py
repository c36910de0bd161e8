from datetime import timedelta

from tests import rows
from tests.health.test_releases import PAGE, play


def test_a_period_over_the_threshold_stands_out_and_opens_its_faults(team):
    quiz = rows.release(team.writer)
    play(team.writer, quiz, 40, timedelta(hours=3))
    play(team.writer, quiz, 10, **rows.FAILED)
    browser = rows.browser(team.writer)
    chart = browser.get(PAGE).context["chart"]

    assert (chart.overall, chart.high, chart.threshold) == ("20%", "100%", 95)
    drawn = [(point.y, point.reading.is_alarming) for point in chart.points]
    assert drawn == [(100, False), (0, True)]
    assert len(browser.get(chart.points[1].reading.url).context["page"].episodes) == 10
