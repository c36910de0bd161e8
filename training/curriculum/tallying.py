"""What one group adds to the figures of its step and its environment."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from math import fsum, isclose

from django.db import connection

from training.curriculum.models import Batch, Curriculum, Result, Source, Tally

# Rewards that differ by less, as a share of their size, differ only by rounding.
ROUNDING = 1e-9


def fill(
    result: Result, low: float | None, high: float | None, verdicts: Sequence[bool | None] = ()
) -> None:
    """An episode with no verdict succeeds at the top of the range, or at 1 where there is none."""
    given = [reward for reward in result.given if reward is not None]
    top = 1 if high is None else high
    result.groups, result.scored, result.failed = 1, len(given), len(result.given) - len(given)
    result.successes = sum(
        (reward >= top or isclose(reward, top)) if verdict is None else verdict
        for reward, verdict in zip_longest(result.given, verdicts)
        if reward is not None
    )
    shares = given
    if low is not None and high is not None:
        shares = [min(max((reward - low) / (high - low), 0), 1) for reward in given]
    result.rewards = fsum(shares)
    if len(given) > 1:
        mean = result.rewards / len(shares)
        result.compared, result.flat = 1, int(isclose(min(given), max(given), rel_tol=ROUNDING))
        result.variances = fsum((share - mean) ** 2 for share in shares) / len(shares)


def add(curriculum: Curriculum, results: Sequence[Result]) -> None:
    _add(Batch, "step", curriculum, [(result.step, result) for result in results])
    _add(Source, "position", curriculum, [(result.source, result) for result in results])


def _add(
    model: type[Tally], key: str, curriculum: Curriculum, results: list[tuple[int, Result]]
) -> None:
    """In SQL, since compiling an update for each row would take most of a step's time."""
    together = defaultdict(list)
    for value, result in results:
        together[value].append(result)
    id = Curriculum._meta.pk.get_db_prep_value(curriculum.id, connection)
    changes = ", ".join(f'"{name}" = "{name}" + %s' for name in Tally.SUMS)
    sql = f'UPDATE {model._meta.db_table} SET {changes} WHERE curriculum_id = %s AND "{key}" = %s'
    rows = [
        [*(sum(getattr(each, name) for each in own) for name in Tally.SUMS), id, value]
        for value, own in together.items()
    ]
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)
