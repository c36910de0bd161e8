"""The audit flags each broken environment of `pairs/`, and passes its twin and the examples."""

from pathlib import Path

import pytest

from audits.catalogue import DEFECTS
from audits.checks import CHECKS
from audits.examining import WITHOUT_REWARD
from tests.audits.asking import audited, found, passed
from tests.hubs import ROOT

pytestmark = pytest.mark.heavy

PAIRS = Path(__file__).with_name("pairs")
FILES = [path.stem.replace("_", "-") for path in sorted(PAIRS.glob("*.py"))]
CHECK_OF = {name: name.removesuffix("-by-steps") for name in FILES}
CHECK_OF = {name: check for name, check in CHECK_OF.items() if check in DEFECTS}
QUICK = "stale-read", "grader-writable", "false-resolution"
# The hub itself keeps these from training.
ONLY_WARN = {"no-ending", "reset-leaks"}
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("examples/*/rollyard.toml"))


@pytest.fixture(scope="module")
def pairs(admin, isolation):
    return admin.publish(PAIRS)


@pytest.fixture(scope="module")
def variants(admin, pairs):
    (release,) = admin.get(f"environments/{pairs}")["releases"]
    return [variant["name"] for variant in release["variants"]]


def grave(report):
    return [each for each in report["findings"] if each["severity"] != "note"]


def test_every_check_has_a_method_and_a_pair():
    assert set(CHECKS) == set(DEFECTS), "CHECKS and audits/catalogue.py must name the same checks"
    assert set(CHECKS) >= WITHOUT_REWARD, "WITHOUT_REWARD names what is no check"
    # These two need production's word, and have their pairs in test_production.py.
    unpaired = set(DEFECTS) - set(CHECK_OF.values())
    assert unpaired == {"too-tidy", "load"}, "Each check needs a file in tests/audits/pairs/"


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in CHECK_OF]
)
def test_a_check_flags_the_broken_and_passes_the_sound(admin, pairs, variants, name):
    check = CHECK_OF[name]
    sound = [variant for variant in variants if variant.startswith(f"{name}-sound")]
    broken = [variant for variant in variants if variant.startswith(f"{name}-broken")]
    report = audited(admin, pairs, check, variants=[*sound, *broken])

    assert {finding["variant"] for finding in grave(report)} == set(broken)
    assert sorted(passed(report)) == [(variant, check) for variant in sorted(sound)]
    assert ((f"{name}-broken", check, "blocking") in found(report)) == (check not in ONLY_WARN)
    for finding in grave(report):
        assert admin.get(f"episodes/{finding['episodes'][0]}")["variant"] == finding["variant"]


@pytest.mark.thorough
@pytest.mark.parametrize("name", CHECK_OF)
def test_a_sound_twin_passes_every_check(admin, pairs, name):
    report = audited(admin, pairs, variants=[f"{name}-sound"])
    assert grave(report) == []
    assert len(passed(report)) > len(DEFECTS) / 2


@pytest.mark.thorough
@pytest.mark.timeout(900)  # Each episode of bug-hunt starts two shells.
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_passes_every_check(admin, isolation, name):
    report = audited(admin, admin.publish(ROOT / "examples" / name, "--name", f"audited-{name}"))
    assert grave(report) == []
    assert len(passed(report)) > len(DEFECTS) / 2


@pytest.mark.slow
def test_the_starter_shows_its_solution_and_is_not_taken_for_a_choice_among_few(admin, tmp_path):
    assert admin.cli("init", tmp_path / "audited-starter").returncode == 0
    checks = "solution-fails", "junk-pays", "no-ending"
    report = audited(admin, admin.publish(tmp_path / "audited-starter"), *checks)
    assert grave(report) == []
    assert {check for _, check in passed(report)} == set(checks)
