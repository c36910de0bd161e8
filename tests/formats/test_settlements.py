"""An episode that is cut short, in a format that rewards only at its end."""

import json
import shutil

import pytest

from tests.evaluations.sums import Evaluation
from tests.formats.conformance import PACKAGES, play
from tests.hubs import eventually
from tests.scripted import calls

PARTLY, CRASHING = (("lend", {"book_id": "B1", "days": days}) for days in (3, 0))
WITH_A_BONUS = """
harness = { max_steps = 2 }
verifier = { parts = [{ kind = "program", source = "def check(): return 10" }] }
"""


@pytest.fixture(scope="module")
def library(admin):
    return admin.publish(PACKAGES / "library", "--name", "settled")


def test_a_close_is_graded_shown_and_replayed(admin, library):
    episode, _ = play(admin, library, [PARTLY])
    closed = episode.close()
    assert (closed["status"], closed["reward"], closed["steps"]) == ("abandoned", 0.6667, 1)
    parts = admin.get(f"episodes/{episode.id}/reward")
    assert (parts["steps"], parts["settlement"]) == ([{"seq": 0, "reward": None}], 0.6667)
    assert 'id="settlement"' in admin.page(f"/episodes/{episode.id}/")
    exported = admin.cli("export", library).stdout.splitlines()
    assert {each["id"]: each for each in map(json.loads, exported)}[episode.id][
        "settlement"
    ] == 0.6667
    assert episode.replay()["matches"]
    assert episode.branch(1).step(text="Done.")["episode_reward"] == 0.6667

    stored = "UPDATE episodes_opening SET settlement = replace(settlement, '0.6667', '0.5')"
    admin.hub.query(f"{stored} WHERE episode_id = ?", episode.id.replace("-", ""))
    assert "settlement" in episode.replay()["difference"]["field"]


def test_one_that_was_never_played_earns_nothing(admin, library):
    assert admin.start(library).close()["reward"] == 0


def test_a_grader_that_crashes_at_the_close_is_a_fault_that_gains_nothing(admin, library):
    play(admin, library, ["Done."])
    episode, _ = play(admin, library, [CRASHING])
    closed = episode.close()
    assert (closed["status"], closed["reward"]) == ("failed", None)
    assert closed["fault"]["source"] == "verifier"
    eventually(lambda: episode.read()["fault"]["provoked"])
    assert episode.replay()["matches"]


def test_a_harness_that_runs_out_of_turns_scores_the_state(admin, library, scripted):
    scripted.script = lambda body: calls(PARTLY)
    choices = {"limit": 1, "harness": {"max_turns": 1}}
    summary = Evaluation(admin, library, scripted.register(admin), **choices).ended()["summary"]
    assert (summary["truncated"], summary["score"]) == (1, 0.6667)


def test_ors_gets_it_with_the_last_call_and_added_parts_count_it(admin, ors, tmp_path):
    folder = shutil.copytree(PACKAGES / "library", tmp_path / "bonus")
    (folder / "rollyard.toml").write_text(WITH_A_BONUS)
    environment = admin.publish(folder)
    with ors.environment(environment).session(split="train", index=0) as session:
        outputs = [session.call_tool(*call) for call in (PARTLY, ("find_book", {"title": "x"}))]
    assert (outputs[-1].finished, outputs[-1].reward) == (True, pytest.approx(10.6667))

    episode, _ = play(admin, environment, [PARTLY])
    episode.close()
    assert eventually(lambda: episode.read()["reward"]) == pytest.approx(10.6667)
