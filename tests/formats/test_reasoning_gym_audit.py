"""The audit on real defects. `benchmarks.audits` runs it on the whole library."""

import pytest

from tests.audits.asking import audited, found

DEFECTS = [
    ("game_of_life_halting", "junk-pays", "blocking"),
    ("complex_arithmetic", "junk-pays", "blocking"),
    ("game_of_life", "partial-credit", "blocking"),
    ("spiral_matrix", "verifier-executes", "blocking"),
    ("countdown", "verifier-executes", "blocking"),
    ("prime_factorization", "verifier-crashes", "blocking"),
    ("isomorphic_strings", "nondeterministic", "warning"),
]
SOUND = ["cryptarithm", "dice"]


@pytest.fixture(scope="module")
def library(admin, tmp_path_factory):
    entry = ", ".join([*(dataset for dataset, *_ in DEFECTS), *SOUND])
    folder = tmp_path_factory.mktemp("audited")
    (folder / "rollyard.toml").write_text(
        f'format = "reasoning-gym"\nentry = "{entry}"\ndependencies = ["reasoning-gym==0.1.25"]\n'
    )
    return admin.publish(folder, "--name", "audited-gym")


@pytest.mark.parametrize(("dataset", "check", "severity"), DEFECTS)
def test_a_real_defect_is_found(admin, library, dataset, check, severity):
    assert (dataset, check, severity) in found(audited(admin, library, check, variants=[dataset]))


@pytest.mark.parametrize("dataset", SOUND)
def test_a_sound_dataset_passes(admin, library, dataset):
    report = audited(admin, library, variants=[dataset])
    assert [each for each in found(report) if each[2] != "note"] == []
    assert {check for _, check, _ in DEFECTS} <= {each["check"] for each in report["passed"]}
