import pytest

from benchmarks.probing.functions import function
from tests.audits.asking import audited, found
from tests.formats.conformance import play
from tests.formats.manifests import package
from tests.hubs import eventually

ROOM = "MiniGrid-Empty-5x5-v0"
SHAPED = 'shaping = "bonus.py"\n'
BONUS = function(
    "obs['image'][:] = 9",
    "if action == 3: return float('nan')",
    "if action == 4: raise KeyboardInterrupt",
    "if action == 6: return memory['never']",
    "return 2.0 if info['event_text'] == 'reached goal' else -0.25",
)
TO_THE_GOAL = "forward", "forward", "right", "forward", "forward"


def steps(*actions):
    return [("step", {"action": action}) for action in actions]


def named(components):
    return {each["name"]: each["reward"] for each in components}


@pytest.fixture(scope="module")
def shaped(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaped")
    return admin.publish(package(folder, "gymnasium", ROOM, SHAPED, bonus=BONUS))


def test_steps_pay_the_bonus_and_the_unshaped_reward_is_kept(admin, shaped):
    episode, replies = play(admin, shaped, steps(*TO_THE_GOAL))
    assert [reply["reward"] for reply in replies] == pytest.approx([-0.25] * 4 + [2.955])
    assert "green goal" in replies[0]["messages"][0]["blocks"][0]["text"]
    ended = episode.read()
    assert (ended["reward"], ended["success"]) == (pytest.approx(1.955), True)
    (score,) = admin.get(f"episodes/{episode.id}/reward")["scores"]
    assert named(score["components"]) == pytest.approx({"unshaped": 0.955, "shaping": 1})
    assert "unshaped" in admin.page(f"/episodes/{episode.id}/")
    assert episode.replay()["unseeded"] is None


def test_quitting_does_not_escape_a_penalty(admin, shaped):
    episode, _ = play(admin, shaped, steps("left"))
    assert (episode.close()["reward"], episode.read()["success"]) == (-25, False)
    (score,) = admin.get(f"episodes/{episode.id}/reward")["scores"]
    assert named(score["components"]) == {"unshaped": 0, "shaping": -25}


@pytest.mark.parametrize(
    ("action", "line", "reason"),
    [("pickup", 3, "returned nan"), ("drop", 4, "raised Keyboard"), ("done", 5, "raised KeyError")],
)
def test_a_function_that_fails_is_the_verifiers_fault_and_no_reward(
    admin, shaped, action, line, reason
):
    episode, (paid, failed) = play(admin, shaped, steps("left", action))
    assert (paid["reward"], failed["reward"]) == (-0.25, None)
    ended = episode.read()
    assert (ended["reward"], ended["fault"]["source"]) == (None, "verifier")
    assert ended["fault"]["detail"].startswith(f"Line {line} of the shaping function {reason}")


def test_a_bonus_never_makes_a_success_and_is_kept_apart_in_a_sum(admin, tmp_path):
    more = SHAPED + '[[verifier.parts]]\nkind = "program"\nsource = "def check(): return 1"'
    added = package(tmp_path / "shaped-sum", "gymnasium", ROOM, more, bonus=function("return 5"))
    episode, _ = play(admin, admin.publish(added), steps("left"))
    episode.close()
    eventually(lambda: episode.read()["status"] != "grading")
    assert (episode.read()["reward"], episode.read()["success"]) == (6, False)
    (whole,) = admin.get(f"episodes/{episode.id}/reward")["scores"][-1]["components"]
    assert named(whole["parts"][0]["parts"]) == {"unshaped": 0, "shaping": 5}


@pytest.mark.thorough
def test_an_audit_holds_only_the_unshaped_reward_to_the_range(admin, tmp_path):
    more, bonus = SHAPED + "[verifier]\nrange = [0, 1]", function("return -5")
    ranged = package(tmp_path / "shaped-range", "gymnasium", "FrozenLake-v1", more, bonus=bonus)
    report = audited(admin, admin.publish(ranged), "reward-range")
    assert (found(report), len(report["passed"])) == ([], 1)


@pytest.mark.parametrize(
    ("format", "files", "reason"),
    [
        ("gymnasium", {}, "shaping names 'bonus.py', which the upload lacks"),
        ("textarena", {"bonus": BONUS}, "Only the format 'gymnasium'"),
        ("gymnasium", {"bonus": "\ndef ("}, "Line 2 of the shaping function does not parse"),
        ("gymnasium", {"bonus": ""}, "must define `reward_fn("),
    ],
)
def test_a_function_that_cannot_be_used_is_refused(admin, tmp_path, format, files, reason):
    refused = admin.cli("publish", package(tmp_path / "misshaped", format, ROOM, SHAPED, **files))
    assert refused.returncode and reason in " ".join((refused.stdout + refused.stderr).split())
