"""schemathesis, against a hub of its own. docs/openapi.md says how to run it for longer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hubs import ROOT, Hub
from tests.openapi import documents, samples

SEED = os.environ.get("FUZZING_SEED", "1")
SECONDS = os.environ.get("FUZZING_SECONDS")
QUICK = ["--phases", "fuzzing", "--max-examples", "12"]
THOROUGH = ["--max-examples", "100", "--max-time", SECONDS]
CHECKS = [
    "not_a_server_error",
    "refusals_have_a_hint",
    *(f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")),
]
LIMITS = {"ROLLYARD_LIVE_EPISODES": "40", "ROLLYARD_ORGANISATIONS_EACH": "100000"}
LIMITS["HF_HUB_OFFLINE"] = "1"  # A made-up tokenizer's name is looked up nowhere.


@pytest.mark.thorough
@pytest.mark.timeout(600 + int(SECONDS or 0))
def test_schemathesis_finds_no_failure_no_surprise_and_no_refusal_without_a_hint(
    tmp_path, builds, scripted
):
    with Hub(tmp_path, builds=builds, **LIMITS) as hub:
        user, tally = hub.add_user("fuzzer"), tmp_path / "tally"
        prepared = samples.prepare(user, "admin", tmp_path / "diary", scripted)
        stage = {"samples": prepared, "seed": SEED, "tally": str(tally)}
        document = documents.closed(user.get("schema/"))
        (tmp_path / "openapi.json").write_text(json.dumps(document))
        result = schemathesis(tmp_path, user, stage)
        assert result.returncode == 0, result.stdout + result.stderr
        assert user.get("me")["name"] == "fuzzer"
    assert "Traceback" not in hub.log.read_text()
    answers = [line.split() for line in tally.read_text().splitlines()]
    everything = {operation["operationId"] for *_, operation in documents.operations(document)}
    assert {id for id, status in answers if status.startswith("2")} == everything
    assert sum(status in ("401", "404", "429") for _, status in answers) < len(answers) / 3


def schemathesis(folder, user, stage):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"),
        *("--url", user.hub.url, "--header", f"X-API-Key: {user.token}"),
        *("--seed", SEED, "--checks", ",".join(CHECKS), *(THOROUGH if SECONDS else QUICK)),
        *("--no-shrink", "--continue-on-failure", "--suppress-health-check", "all"),
        *("--generation-database", "none", "--generation-with-security-parameters", "false"),
        *("--max-redirects", "2", "--request-timeout", "120", "--no-color"),
    ]
    variables = {
        "SCHEMATHESIS_HOOKS": "tests.openapi.steering",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "sdk")]),
        "FUZZING_STAGE": json.dumps(stage),
    }
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
