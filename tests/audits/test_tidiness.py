"""What `too-tidy` counts as mess, and what it does not."""

from collections import defaultdict

import pytest

from audits.checks.production.tidiness import compare

THINGS = ["kettle", "blanket", "printer", "ladder", "monitor", "jacket"]


def records(first, count=24):
    return [
        {
            "id": f"T-{n}",
            "created_at": f"2025-03-{1 + n % 28:02}",
            "email": f"{THINGS[n % 6]}.{'fan' * (1 + n % 2)}{n % 3 or ''}@example.com",
            "amount": 20 + n * 1.5,
            "text": f"Please deliver the {THINGS[n % 6]} from order {first + n}.",
            "events": [{"at": f"2025-03-01T0{hour}:00", "kind": f"k{hour}"} for hour in (1, 2, 3)],
        }
        for n in range(count)
    ]


def lacking(real, **sources):
    return [each.partition(" (")[0] for each in compare(real, defaultdict(list, sources))]


@pytest.mark.parametrize(
    ("kind", "field", "spoil"),
    [
        ("missing fields", "email", lambda old: None),
        ("missing fields", "amount", lambda old: "N/A"),
        ("mixed formats", "created_at", lambda old: "3 March 2025"),
        ("mixed formats", "amount", lambda old: f"${old}"),
        ("typos", "text", lambda old: old.replace("deliver", "delvier")),
        ("typos", "text", lambda old: old.replace("Please", "Plese")),
        ("typos", "text", lambda old: old.replace("deliver", "deliever")),
        ("careless case", "text", str.lower),
        ("careless case", "text", str.upper),
        ("stray spaces", "email", lambda old: f"{old} "),
        ("runs of punctuation", "text", lambda old: f"{old}??!"),
        ("leftover markup", "text", lambda old: f"{old}<br>"),
        ("letters or symbols beyond ASCII", "text", lambda old: f"{old} 🙏"),
        ("entries out of order", "events", lambda old: [old[1], old[0], old[2]]),
        ("repeated entries", "events", lambda old: [*old, old[-1]]),
    ],
)
def test_a_flaw_counts_only_if_the_tasks_lack_it(kind, field, spoil):
    def spoilt(clean):
        return [r | {field: spoil(r[field])} if n % 4 == 0 else r for n, r in enumerate(clean)]

    real = spoilt(records(100))
    assert lacking(real, task=records(500)) == [kind]
    assert lacking(real, task=spoilt(records(500))) == []


def test_records_that_come_twice_or_late_count():
    real = records(100)
    twice = [each for n, one in enumerate(real) for each in [one] * (1 + (n % 4 == 0))]
    late = [real[n ^ 1] for n in range(len(real))]
    assert lacking(twice, task=records(500)) == ["duplicates"]
    assert lacking(late, task=records(500)) == ["records out of order"]


def test_real_inputs_that_are_tidy_too_ask_for_nothing():
    assert lacking(records(100), task=records(500)) == []


def test_words_that_differ_by_a_letter_are_no_typos():
    lines = ["Send the form from here.", "From there, the trial is over.", "We lose no planet."]
    real = [f"{line} Case {n}." for n in range(8) for line in lines]
    tasks = [f"A loose plant from trail {n} is from the shop." for n in range(40)]
    assert lacking(real, task=tasks) == []


def test_a_few_tasks_may_lack_a_rare_flaw_by_chance():
    real = [r | {"email": None} if n < 2 else r for n, r in enumerate(records(100))]
    assert lacking(real, task=records(500, count=4)) == []
