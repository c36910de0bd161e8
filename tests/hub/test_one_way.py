"""What the parts share is done in one place. tests/openapi holds the lists to theirs."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These ask about many users in one query, or about one who is not the caller.
READERS_OF_MEMBERSHIPS = (
    "episodes/health/evidence.py",
    "episodes/starting/admitting.py",
    "recordings/models.py",
    "training/curriculum/sources.py",
    "training/runs/queue/scheduler.py",
)
# ORS and OpenAI's clients expect their own statuses, and `unknown_task` is in a path or a body.
SEVERAL_STATUSES = {"invalid", "model_changed", "refused", "unknown_task"}


@pytest.fixture(scope="module")
def sources():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    parts = project["tool"]["importlinter"]["root_packages"]
    files = (file for part in parts for file in (ROOT / part).rglob("*.py"))
    return {file.relative_to(ROOT).as_posix(): file.read_text() for file in files}


@pytest.mark.parametrize(
    ("signs", "places"),
    [
        (["Job.objects.create("], ["jobs/lifecycle.py"]),
        (["rest_framework.pagination", "replace_query_param"], ["accounts/paging.py"]),
        (["Membership.objects", ".memberships.filter("], ["accounts/", *READERS_OF_MEMBERSHIPS]),
        (["inference.sending", "sending.send(session"], ["inference/"]),
        (["Your reply cannot be used."], ["inference/asking.py"]),
    ],
    ids=["jobs", "paging", "rights", "calls", "corrections"],
)
def test_it_is_done_in_one_place(sources, signs, places):
    found = [name for name, text in sources.items() if any(sign in text for sign in signs)]
    assert found
    assert [name for name in found if not name.startswith(tuple(places))] == []


def test_an_errors_code_has_one_status(sources):
    statuses = defaultdict(set)
    for text in sources.values():
        for status, code in re.findall(r'HubError\(\s*(\d{3}),\s*"(\w+)"', text):
            statuses[code].add(status)
    assert {code for code, found in statuses.items() if len(found) > 1} == SEVERAL_STATUSES


def test_no_pattern_repeats_a_group_possessively(sources):
    """Before Python 3.11.5, as on Debian 12, such a pattern fails on text that it should match."""
    possessive = re.compile(r"(?<!\\)\)([*+?]|\{+[\d,]+\}+)\+")
    sdk = {str(path): path.read_text() for path in (ROOT / "sdk/rollyard").rglob("*.py")}
    assert [name for name, text in (sources | sdk).items() if possessive.search(text)] == []
