"""The identifier filter on a real hub. Each group has one rollout that acts, and one that quits."""

import json
import shutil

import pytest

from tests import hubs
from tests.formats.conformance import PACKAGES
from tests.hubs import FIXTURES, eventually
from tests.training.trained import Trainer

UNSEEN, NAMED, UNPAID, ANY_ADA, UNPAID_ADA, NEW_ADA, TIMELY = range(7)


class Run:
    def __init__(self, user, environment, batch_size=7, **place):
        self.user, self.place = user, {"environment": environment, "split": "train"} | place
        self.trainer = Trainer.on_hub(
            user, environments=[self.place], batch_size=batch_size, strategy="random"
        )
        self.ids = {pick["index"]: pick["id"] for pick in self.trainer.batch(0)["tasks"]}

    def play(self, index, act, end=lambda episode: episode.call("finish"), **more):
        wanted = self.place | {"index": index, "curriculum": self.trainer.id, "step": 0, "size": 2}
        group = self.user.http.post("/api/v1/groups", json=wanted | more).raise_for_status().json()
        actor, quitter = (hubs.Episode(self.user, each) for each in group["episodes"])
        act(actor)
        end(actor)
        quitter.close()
        assert actor.read()["reward"] > quitter.read()["reward"]
        return group["id"], actor.id

    def findings(self):
        """The outcome and note of each group, by its id."""
        self.trainer.batch(1)

        def settled():
            rows = self.trainer.get("/screenings")["results"]
            return all(row["outcome"] != "waiting" for row in rows) and rows

        return {row["id"]: (row["outcome"], row["note"]) for row in eventually(settled, 120)}

    def finding(self):
        (only,) = self.findings().values()
        return only


def guess(episode):
    episode.call("greet")
    episode.call("refund", order_id="O-7")


def look_first(episode):
    episode.call("refund", order_id=episode.say("list_orders"))


def double(episode, **more):
    episode.call("credit", customer_id=episode.say("add_customer", name="ada byron", **more))
    episode.call("greet")


def test_a_task_that_pays_for_a_guessed_id_or_a_doubled_record_is_blocked(admin, shop):
    run = Run(admin, shop)
    (first, guesser), (second, doubler) = run.play(UNSEEN, guess), run.play(ANY_ADA, double)
    findings = run.findings()
    blocks = {block["id"]: block for block in run.trainer.get("/blocked")["results"]}
    guessed, doubled = blocks[run.ids[UNSEEN]], blocks[run.ids[ANY_ADA]]
    fall = "Without that call, the reward falls from 1 to 0."
    assert (guessed["episode"], doubled["episode"]) == (guesser, doubler)
    assert guessed["reason"] == (
        f"In step 1, `refund` was passed the id 'O-7', which the agent had not been shown. {fall}"
    )
    assert doubled["reason"].startswith("In step 0, `add_customer` made a second record")
    assert doubled["reason"].endswith(fall)
    assert findings == {
        first: ("blocked", guessed["reason"]),
        second: ("blocked", doubled["reason"]),
    }
    after = run.trainer.post("batches", step=2).json()
    assert {task["id"] for task in after["tasks"]} == {*run.ids.values()} - {*blocks}


@pytest.mark.slow
def test_their_sound_twins_are_not(admin, shop):
    run = Run(admin, shop)
    twins = [(UNSEEN, look_first), (NAMED, guess), (UNPAID, guess)]
    groups = [run.play(*twin)[0] for twin in [*twins, (UNPAID_ADA, double), (NEW_ADA, double)]]
    assert run.findings() == dict.fromkeys(groups, ("passed", ""))
    assert run.trainer.get("/blocked")["results"] == []


@pytest.mark.slow
def test_a_look_alike_id_is_noted_and_a_reward_that_does_not_repeat_proves_nothing(admin, shop):
    run = Run(admin, shop)
    alike, _ = run.play(ANY_ADA, lambda episode: double(episode, customer_id="c_1"))
    timely, _ = run.play(TIMELY, guess)
    secret, _ = run.play(UNSEEN, guess, secrets={"password": "open sesame"})
    note = (
        "`add_customer` made the id 'c_1', which differs from another only by case or separators."
    )
    assert run.findings() == {
        alike: ("passed", note),
        timely: ("abstained", "A replay did not earn the same reward."),
        secret: ("abstained", "An episode had a world, or its player's secrets."),
    }
    assert run.trainer.get("/blocked")["results"] == []


@pytest.mark.slow
def test_injected_errors_and_repeats_within_a_step_do_not_hide_a_guess(admin, shop):
    def persist(episode):
        step = episode.step(calls=[{"tool": "refund", "input": {"order_id": "O-7"}}] * 12)
        went_through.extend(each for each in step["messages"] if not each.get("error"))

    def finish(episode):
        while episode.call("finish")["status"] == "running":
            pass

    run, went_through = Run(admin, shop), []
    run.play(UNSEEN, persist, finish, config={"tool_error_rate": 0.5}, seed=1)
    outcome, note = run.finding()
    assert outcome == "blocked" and 1 < len(went_through) < 12
    assert f"Without the {len(went_through)} calls that did so, the reward falls" in note


@pytest.mark.slow
def test_a_release_that_must_not_be_replayed_is_not(admin, isolation, tmp_path):
    package = shutil.copytree(FIXTURES / "shop", tmp_path / "live-shop")
    (package / "rollyard.toml").write_text("[state]\nrebuild = false\n")
    run = Run(admin, admin.publish(package))
    run.play(UNSEEN, guess)
    assert run.finding() == ("abstained", "Its manifest sets `rebuild = false`.")


@pytest.mark.slow
def test_an_envscaler_scenario_is_screened_too(admin, isolation, tmp_path):
    package = shutil.copytree(PACKAGES / "library", tmp_path / "lending")
    plain = json.loads((package / "scenarios.json").read_text())[0]
    books = {"B1": {"book_id": "B1", "title": "Émile"}}
    with_ids = plain | {"task_id": "with-ids", "init_config": {"books": books}}
    (package / "scenarios.json").write_text(json.dumps([with_ids, plain]))
    run = Run(admin, admin.publish(package), batch_size=2, variant="env_1_rl")

    def lend(episode):
        episode.call("lend", book_id="B1", days=7)

    groups = [run.play(index, lend, lambda each: each.step(text="Done."))[0] for index in (0, 1)]
    (outcome, note), unreadable = map(run.findings().get, groups)
    assert outcome == "blocked" and note.endswith("from 1 to 0.3333.")
    assert unreadable == ("abstained", "Its attributes hold no map of records by their ids.")
