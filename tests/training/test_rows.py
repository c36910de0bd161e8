import math

import pytest

from training.grpo.rows import Row, deal, micro_batches


def row(length, after=0):
    size = length + after
    return Row([1] * size, [0] * (length - 1) + [1] + [0] * after, [0.0] * size, 1)


def lengths(parts):
    return [[each.end for each in part] for part in parts]


def test_a_micro_batch_counts_its_padding_and_not_what_follows_the_last_trained_token():
    rows = [row(3), row(30), row(5, after=50), row(10), row(4), row(6)]
    assert lengths(micro_batches(rows, 20)) == [[30], [10, 6], [5, 4, 3]]


def test_rows_are_dealt_by_their_tokens():
    assert lengths(deal([row(3), row(9), row(4), row(2)], 2)) == [[9], [4, 3, 2]]
    assert lengths(deal([row(3)], 3)) == [[3], [], []]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        (([1, 2], [0, 1], [0], 1), "differ in length"),
        (([1, 2], [1, 1], [0, 0], 1), "first token"),
        (([1, 2], [0, 1], [0, -math.inf], 1), "finite"),
        (([1, 2], [0, 1], [0, 0], math.nan), "finite"),
    ],
)
def test_a_row_that_cannot_be_trained_on_is_refused(fields, complaint):
    with pytest.raises(ValueError, match=complaint):
        Row(*fields)
