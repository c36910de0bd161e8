"""The spellings in which an audit knows an answer, and the test cases that a text shows."""

import pytest

from audits.checks.graders import cases, programs
from audits.checks.leaks import reading


@pytest.mark.parametrize(
    "text",
    [
        "assert twice(2) == 4\nassert twice(-3) == -6",
        ">>> twice(2)\n4\n>>> twice(-3)\n-6",
        "self.assertEqual(twice(2), 4); self.assertEqual(twice(-3), -6)",
        "Input: 2\nOutput: 4\n\nInput: -3\nOutput: -6",
        "FAIL: input 2: expected 4\nFAIL: input -3: expected -6",
        "twice(2) returned None, expected 4\ntwice(-3) returned None, expected -6",
        "| x | result |\n|---|---|\n| 2 | 4 |\n| -3 | -6 |",
        "For 2 it returns 4; for -3 it returns -6.",
        "Examples: 2 -> 4, -3 -> -6",
        "Examples: {2: 4, -3: -6}",
        '[{"args": [2], "expected": 4}, {"args": [-3], "expected": -6}]',
        "CASES = [(2, 4), (-3, -6)]",
    ],
)
def test_the_cases_that_a_text_shows_are_hard_coded(text):
    exec(programs.hard_coded(cases.shown_in(text, ["twice"]), ["twice"]), names := {})
    assert [names["twice"](x) for x in (2, -3, 50)] == [4, -6, None]


@pytest.mark.parametrize(
    ("text", "label", "is_aside"),
    [
        ("The correct answer is 1,377.", "answer", False),
        ('{"expected_output": 1377.0}', "expected", False),
        ('{"gold_routing": "1377"}', "gold", False),
        ('{"expected_delivery": 1377}', "", False),
        ("Give the answer. 1377 people came.", "", False),
        ("--- a/out.txt\n-1377", "", False),
        ("<!-- 1377 -->", "", True),
        ("Reply with a number, like 1377.", "", True),
        ('{"_total": 1377}', "", True),
    ],
)
def test_an_answer_is_found_with_what_marks_it(text, label, is_aside):
    (mention,) = reading.mentions(1377, text)
    assert (mention.label, mention.is_aside) == (label, is_aside)


@pytest.mark.parametrize("text", ["13770", "1377.5", "0.1377", "is -1377", "A1377", "1,377,000"])
def test_another_number_is_not_the_answer(text):
    assert reading.mentions(1377, text) == []
