import pytest
from django.template.loader import render_to_string

from charts import figures


@pytest.mark.parametrize(
    ("cost", "text"),
    [(0, "$0.00"), (0.5, "$0.50"), (1234.567, "$1,234.57"), (1.234e-6, "$0.00000123")],
)
def test_a_small_cost_is_not_shown_as_nothing(cost, text):
    assert figures.dollars(cost) == text
    assert render_to_string("parts/spent.html", {"tokens": 7, "cost": cost}) == f"7 tokens, {text}"


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1.77e-7, "0.0000177%"), (0.05, "5%"), (0.9996, ">99.9%"), (1, "100%")],
)
def test_a_rate_has_no_exponent_and_is_not_rounded_up_to_all(share, text):
    assert figures.rate(share) == text
