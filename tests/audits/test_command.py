"""`rollyard audit`, against a hub that really plays."""

import json

import pytest

from rollyard._commands import audit
from tests.audits import audited

ONLY = "--check", "reward-range"


@pytest.fixture(scope="module")
def overpaid(admin, tmp_path_factory):
    return admin.publish(
        audited.overpaying(tmp_path_factory.mktemp("overpaid")), "--name", "overpaid"
    )


def test_a_blocking_finding_fails_the_command_until_it_is_accepted(admin, outsider, overpaid):
    found = admin.cli("audit", overpaid, *ONLY, "--json")
    report = json.loads(found.stdout)
    (finding,) = report["findings"]
    assert (found.returncode, report["status"], report["skipped"]) == (1, "succeeded", [])
    assert (finding["check"], finding["severity"]) == ("reward-range", "blocking")
    assert admin.get(f"episodes/{finding['episodes'][0]}")["reward"] == 5

    read = outsider.cli("audit", overpaid, "--last")
    assert read.returncode == 1
    for words in (finding["detail"], finding["remedy"], "Tasks: 1 of 1 tried", "blocked"):
        assert words in read.stdout

    accepted = admin.cli("audit", overpaid, "--accept", "reward-range", "--reason", "A bonus.")
    again = admin.cli("audit", overpaid, *ONLY)
    assert (accepted.returncode, again.returncode) == (0, 0)
    assert "Accepted by admin" in again.stdout


def test_an_audit_in_which_nothing_ran_fails_the_command(admin, overpaid):
    result = admin.cli("audit", overpaid, "--check", "too-tidy", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["status"], report["findings"]) == (1, "failed", [])
    assert "No check could run" in report["error"]


def test_an_audit_that_gave_no_verdict_fails_the_command_unless_it_was_narrowed():
    report = {"status": "succeeded", "verdict": None, "findings": [], "earlier_findings": []}
    assert audit._fails(report, {"quick": True})
    assert not audit._fails(report, {"quick": True, "checks": ("load",)})
    assert not audit._fails(report | {"verdict": "clean"}, {})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (["--check", "junk"], "Did you mean junk-pays?"),
        (["--accept", "load"], "go together"),
        (["--last", "--quick"], "runs no audit"),
    ],
)
def test_a_wrong_call_exits_with_2(admin, overpaid, call, words):
    result = admin.cli("audit", overpaid, *call)
    assert (result.returncode, words in result.stderr) == (2, True)


@pytest.mark.slow
def test_behind_the_gate_a_publish_is_audited_and_held_back(admin, tmp_path):
    name = admin.publish(audited.overpaying(tmp_path), "--name", "gated", "--version", "1")
    gate = {"requires_clean_audit": True}
    admin.http.put(f"/api/v1/environments/{name}/gate", json=gate).raise_for_status()
    published = admin.try_publish(tmp_path, "--name", "gated", "--version", "2")
    assert "the name alone still means 1" in published["held_back"]

    report = json.loads(admin.cli("audit", name, *ONLY, "--json").stdout)
    assert (report["version"], report["verdict"]) == ("2", "blocked")
    assert admin.get(f"environments/{name}")["latest"] == "1"
    *_, first = admin.get(f"environments/{name}/audits", version="2")["results"]
    assert (first["depth"], first["follows_publish"]) == ("quick", True)
    admin.http.post(f"/api/v1/jobs/{first['id']}/cancel")
