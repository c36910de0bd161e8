"""An episode's own limits, and the errors and delays that the hub injects."""

import json

import pytest

from episodes import injection, unrun
from episodes.shapes import Call, Injection, Message
from tests.hubs import eventually
from tests.packages import write
from tests.wire import Session

COUNT = {"tool": "count", "input": {}}


def texts(reply):
    return [message["blocks"][0]["text"] for message in reply["messages"]]


def test_trouble_comes_at_its_rate_and_one_rate_does_not_move_the_other():
    def planned(**rates):
        config = {"tool_error_rate": 0.1, "tool_delay_rate": 0, "tool_delay_seconds": 2} | rates
        return injection.plan(config, "place", [Call("go", {})] * 10_000, {"go"})

    errors, both = planned(), planned(tool_delay_rate=0.5)
    assert 900 < len(errors) < 1100
    assert [each for each in both if each.kind == "error"] == errors
    delays = [each.seconds for each in both if each.kind == "delay"]
    assert 4800 < len(delays) < 5200 and 1.9 < max(delays) <= 2


def test_a_call_after_the_end_gets_no_injected_error():
    calls, planned = [Call("go", {})] * 3, [Injection(0, "error"), Injection(2, "error")]
    messages, kept = unrun.weave("", calls, planned, [Message("tool", [], finished=True)])
    assert [message.error for message in messages] == ["unavailable", None, "episode_finished"]
    assert kept == planned[:1]


def test_calls_that_a_harness_has_dealt_with_are_kept_and_never_run(admin, workbench):
    episode = admin.start(workbench)
    calls = [COUNT | {"unparsed": "{oops"}, COUNT, COUNT | {"answer": "Folded.", "id": "own"}]
    reply = episode.step(calls=calls)
    assert texts(reply) == ["Not run: the arguments must be one JSON object.", "1", "Folded."]
    assert [each.get("error") for each in reply["messages"]] == ["input_validation", None, None]
    assert reply["messages"][2]["detail"] == {"answered_by": "harness"}
    assert texts(episode.step(calls=calls[2:])) == ["Folded."]
    assert episode.say("count") == "2"
    assert episode.trajectory()[0]["action"]["calls"] == calls
    assert episode.close()["status"] == "abandoned" and episode.replay()["matches"]


def test_limits_override_the_releases_and_make_the_episode_custom(admin, workbench):
    short = admin.start(workbench, config={"max_steps": 2})
    assert [short.call("count")["status"] for _ in range(2)] == ["running", "truncated"]
    assert (short.read()["custom"], short.read()["config"]["step_timeout"]) == (True, 15)
    hasty = admin.start(workbench, config={"step_timeout": 2})
    assert hasty.call("count", seconds=10)["fault"]["kind"] == "timeout"
    assert not admin.start(workbench, config={"max_steps": 60, "idle_timeout": 9}).opening["custom"]


def test_the_turn_that_fills_the_context_is_the_last(admin, workbench):
    episode = admin.start(workbench, variant="endless", config={"max_context_tokens": 100})
    assert episode.opening["custom"]

    def pay(read, written):
        turn = {"usage": {"input_tokens": read, "output_tokens": written}}
        return episode.step(tool="pay", input={"reward": "0.25"}, turn=turn)["status"]

    assert [pay(90, 9), pay(10, 10), pay(90, 10)] == ["running", "running", "truncated"]
    assert episode.read()["reward"] == 0.75 and episode.replay()["matches"]


def test_a_context_is_estimated_for_a_player_that_counts_no_tokens(admin, workbench):
    episode = admin.start(workbench, variant="endless", config={"max_context_tokens": 10_000})
    text = "한" * 2000  # 1,500 tokens each way.
    statuses = [episode.call("echo", text=text)["status"] for _ in range(4)]
    assert statuses == ["running"] * 3 + ["truncated"]
    assert episode.replay()["matches"]
    assert episode.branch(3).call("echo", text=text)["status"] == "truncated"


def test_pings_keep_an_episode_from_its_idle_timeout(admin, workbench):
    pinged = admin.start(workbench, config={"idle_timeout": 2})
    idle = admin.start(workbench, config={"idle_timeout": 2})
    assert idle.opening["idle_timeout"] == 2

    def ping(episode):
        return admin.http.post(f"{episode.path}/ping").json()["status"]

    eventually(lambda: ping(pinged) and idle.read()["status"] == "abandoned")
    assert (ping(pinged), ping(idle)) == ("running", "abandoned")


@pytest.mark.parametrize(
    "config", [{"tool_error_rate": 2}, {"max_steps": 0}, {"step_timeout": "1"}, {"secrets": []}, 3]
)
def test_a_bad_configuration_is_refused(admin, workbench, config):
    wanted = {"environment": workbench, "split": "train", "index": 0, "config": config}
    response = admin.http.post("/api/v1/episodes", json=wanted)
    assert (response.status_code, "config" in response.json()["detail"]) == (422, True)


def test_an_injected_error_looks_real_skips_the_call_and_is_marked(admin, workbench):
    def play(seed):
        episode = admin.start(workbench, seed=seed, config={"tool_error_rate": 0.5})
        return episode, episode.step(calls=[COUNT] * 40)

    episode, reply = play(1)
    failed = [n for n, message in enumerate(reply["messages"]) if message.get("error")]
    assert 10 < len(failed) < 30
    counted = [text for text in texts(reply) if text.isdigit()]
    assert counted == [str(n + 1) for n in range(40 - len(failed))]
    assert (reply["status"], reply["fault"], reply["reward"]) == ("running", None, None)
    assert "inject" not in json.dumps(reply).lower()
    assert episode.trajectory()[0]["injected"] == [{"call": n, "kind": "error"} for n in failed]
    assert episode.replay()["matches"]
    assert texts(reply) == texts(play(1)[1]) != texts(play(2)[1])


def test_neither_a_last_word_nor_a_mistake_gets_an_injected_error(admin, gallery):
    episode = admin.start(gallery, variant="chat", config={"tool_error_rate": 1})
    assert episode.call("nothing")["messages"][0]["error"] == "not_found"
    assert episode.call("look")["messages"][0]["error"] == "unavailable"
    assert episode.call("reply", answer="yes")["episode_reward"] == 1


def test_an_injected_delay_is_waited_out_and_is_no_timeout(admin, workbench):
    config = {"tool_delay_rate": 1, "tool_delay_seconds": 6, "step_timeout": 2}
    episode = admin.start(workbench, seed=8, config=config)
    assert episode.say("count") == "1"
    (step,) = episode.trajectory()
    assert step["seconds"] >= step["injected"][0]["seconds"] > config["step_timeout"]


def test_a_releases_default_reaches_ors_and_an_episode_can_switch_it_off(admin, tmp_path):
    name = admin.publish(
        write(tmp_path / "flaky", {"rollyard.toml": "[config]\ntool_error_rate=1"})
    )
    session = Session(admin, name).create()
    assert "Error" in session.say("go")
    assert (session.read()["status"], session.read()["custom"]) == ("running", False)
    assert admin.start(name, config={"tool_error_rate": 0}).say("go") == "1"
