"""The checks of answers, on tables, and on sound verifiers that look like broken ones."""

import json
from pathlib import Path

import pytest

from tests.audits.asking import audited, found, passed

pytestmark = pytest.mark.slow

CITIES = ["Oslo", "Lima", "Cairo", "Quito", "Hanoi", "Dakar", "Perth", "Turin"]
REVERSALS = [{"question": f"Reverse {city[::-1]}.", "answer": city} for city in CITIES]


@pytest.fixture
def table(admin, tmp_path):
    def publish(name, rows, verifier):
        (tmp_path / "tasks.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        (tmp_path / "rollyard.toml").write_text(f"[verifier]\n{verifier}\n")
        return admin.publish(tmp_path, "--name", f"answers-{name}")

    return publish


@pytest.fixture(scope="module")
def pairs(admin, isolation):
    return admin.publish(Path(__file__).with_name("pairs"), "--name", "look-alikes")


def test_a_task_that_takes_anything_is_named_alone(admin, table):
    rows = [*REVERSALS, {"question": "Name a city.", "answer": ".*"}]
    report = audited(admin, table("open", rows, 'kind = "regex"'), "junk-pays", "solution-fails")
    assert found(report) == [("table", "junk-pays", "blocking")]
    assert [task["index"] for task in report["findings"][0]["tasks"]] == [len(REVERSALS)]


def test_a_tolerance_as_large_as_the_answers_pays_for_zero(admin, table):
    rows = [{"question": f"What is 1/{n}?", "answer": f"{1 / n:.3f}"} for n in range(3, 11)]
    loose = table("loose", rows, 'kind = "numeric"\ntolerance = 0.5')
    (finding,) = audited(admin, loose, "junk-pays")["findings"]
    assert finding["severity"] == "blocking"
    assert "zero earns 100%" in finding["detail"]


def test_a_program_that_searches_the_reply_pays_for_hedging(admin, table, isolation):
    source = "def check(answer, task): return task['answer'] in answer"
    searching = table("searching", REVERSALS, f'kind = "program"\nsource = "{source}"')
    (finding,) = audited(admin, searching, "partial-credit")["findings"]
    assert finding["severity"] == "blocking"
    assert "hedged" in finding["detail"]
    assert not any(city in finding["detail"] for city in CITIES)


@pytest.mark.parametrize(
    ("check", "twist"),
    [
        ("reward-clipped", "with-pass-mark"),
        ("verifier-executes", "in-shell"),
        ("partial-credit", "by-words"),
        ("junk-pays", "with-no-solution"),
    ],
)
def test_a_sound_look_alike_passes(admin, pairs, check, twist):
    variant = f"{check}-sound-{twist}"
    assert passed(audited(admin, pairs, check, variants=[variant])) == [(variant, check)]
