"""What a trajectory shows of its model's turns and its scores, and to whom."""

import io
import json

import msgspec
import pyarrow.parquet as pq
import pytest
from django.utils import timezone

from episodes.models import Episode, Opening
from rollyard import types
from tests import rows
from tests.episodes.test_trajectories import ANSWERS, chunks, text_of

REWARD = 1.2345678901234567
SECRETS = ("judge-thought", "stretch-thought", "opening-reply", "brokered-reply")


def used(tokens, cost=None):
    return {"input_tokens": tokens, "output_tokens": 1, "cost": cost}


def brokered(text):
    return [{"model": "user", "request": {"messages": []}, "text": text, "usage": used(100)}]


def score(episode, version, reward, *parts):
    whole = {"name": "all", "kind": "composite", "reward": reward, "parts": parts}
    given = {"reward": reward, "success": False, "components": [whole]}
    episode.scores.create(
        verifier="composite", verifier_version=version, created_at=timezone.now(), **given
    )


def judged(player, release):
    """Three steps, of which the second has all that a harness and an environment can add."""
    episode = rows.episode(player, release, ["a", "b", "c"], reward=REWARD, success=False)
    aside = {"purpose": "summary", "text": "its-notes", "usage": used(20, 0.25)}
    turn = {"usage": used(10, 0.5), "reasoning": "its-thought", "finish_reason": "length"}
    call = {"tool": "go", "input": {}, "unparsed": "{half-written"}
    action = {"text": "its-words", "calls": [call], "turn": turn | {"asides": [aside]}}
    episode.steps.filter(seq=1).update(action=action, model_calls=brokered("brokered-reply"))
    Opening.objects.filter(episode=episode).update(model_calls=brokered("opening-reply"))
    judge = {"name": "tone", "kind": "judge", "reward": -0.1, "reasoning": "judge-thought"}
    stretch = {"name": "steps 0 to 1", "kind": "judge", "reward": 0.7, "steps": [0, 1]}
    stretch |= {"reasoning": "stretch-thought", "usage": used(1000, 2)}
    process = {"name": "process", "kind": "process", "reward": 0.7, "parts": [stretch]}
    score(episode, release.version, REWARD, judge, process)
    return episode


@pytest.fixture
def episode(team):
    return judged(team.reader, rows.release(team.writer, files=ANSWERS))


def everything(user, episode):
    """Each page, document and export that holds the whole trajectory."""
    browser, program = rows.browser(user), rows.program(user)
    page, api = episode.get_absolute_url(), f"/api/v1/episodes/{episode.id}"
    parquet = b"".join(chunks(program.get("/api/v1/episodes/export.parquet")))
    return [
        browser.get(page).text,
        browser.get(f"{page}steps/").text,
        "".join(program.get(api + part).text for part in ("", "/steps", "/reward")),
        text_of(program.get(f"{api}/download")),
        text_of(program.get("/api/v1/episodes/export.jsonl")),
        str(pq.read_table(io.BytesIO(parquet)).to_pylist()),
    ]


def test_what_could_give_answers_away_is_for_writers_and_the_rest_for_all(team, episode):
    for user in (team.reader, team.writer):
        for text in everything(user, episode):
            for words in ("its-words", "its-thought", "its-notes", "{half-written", repr(REWARD)):
                assert words in text
            assert "-0.1" in text
            assert [secret in text for secret in SECRETS] == [user == team.writer] * len(SECRETS)


def test_an_open_release_shows_its_own_reasoning_and_not_a_rescoring_s(team):
    episode = judged(team.reader, rows.release(team.writer))
    later = {"name": "new", "kind": "judge", "reward": 0, "reasoning": "later-thought"}
    score(episode, "f" * 64, 0, later | {"usage": used(5)})
    for text in everything(team.reader, episode):
        assert "judge-thought" in text
        assert "later-thought" not in text
    path = f"/api/v1/episodes/{episode.id}"
    found = rows.program(team.reader).get(f"{path}/reward").json()
    own, added = msgspec.convert(found["scores"], list[types.Score])
    assert (own.rescored_at, own.redacted, added.redacted) == (None, False, True)
    assert added.rescored_at
    assert rows.program(team.reader).get(f"{path}/usage").json()["judges"] == used(1000, 2)


def test_a_verdict_on_steps_stands_beside_the_last_of_them(team, episode):
    page = rows.browser(team.writer).get(episode.get_absolute_url()).text
    assert page.index('id="step-1"') < page.index("stretch-thought") < page.index('id="step-2"')
    steps = rows.program(team.reader).get(f"/api/v1/episodes/{episode.id}/reward").json()["steps"]
    assert [[part["reward"] for part in step.get("process", ())] for step in steps] == [
        [],
        [0.7],
        [],
    ]


@pytest.mark.parametrize(("model", "is_kin"), [("Qwen3-8B", True), ("llama-3", False)])
def test_a_judge_of_the_policy_s_family_draws_a_warning(team, model, is_kin):
    manifest = '[[verifier.parts]]\nkind = "judge"\nmodel = "critic"\n'
    release = rows.release(team.writer, files={"rollyard.toml": manifest})
    team.organisation.endpoints.create(name="critic", family="qwen", created_by=team.writer)
    episode = rows.episode(team.reader, release, model=model)
    page = rows.browser(team.reader).get(episode.get_absolute_url())
    reward = rows.program(team.reader).get(f"/api/v1/episodes/{episode.id}/reward")
    assert ["same family" in each.text for each in (page, reward)] == [is_kin] * 2


def test_usage_is_added_up_alike_everywhere(team, episode):
    spent = {
        "agent": {"calls": 2, "input_tokens": 30, "output_tokens": 2, "cost": 0.75},
        "environment": {"calls": 2, "input_tokens": 200, "output_tokens": 2, "cost": None},
        "judges": used(1000, 2),
    }
    program, browser = rows.program(team.reader), rows.browser(team.reader)
    assert program.get(f"/api/v1/episodes/{episode.id}/usage").json() == spent
    record = json.loads(text_of(program.get("/api/v1/episodes/export.jsonl")))
    assert record["usage"] == spent
    assert [turn and turn["usage"] for turn in record["turns"]] == [None, used(10, 0.5), None]
    for part in ("", "usage/"):
        assert "30 tokens in, 2 out, $0.75" in browser.get(episode.get_absolute_url() + part).text


def test_scores_outlast_their_trajectory(team, episode):
    Episode.objects.update(expired_at=timezone.now())
    assert "stretch-thought" in rows.browser(team.writer).get(episode.get_absolute_url()).text
    program = rows.program(team.writer)
    assert program.get(f"/api/v1/episodes/{episode.id}/usage").status_code == 410
    record = json.loads(text_of(program.get("/api/v1/episodes/export.jsonl")))
    assert (record["scores"][0]["reward"], record["usage"]) == (REWARD, None)


def test_an_episode_that_is_being_graded_shows_no_number(team):
    waiting = rows.episode(team.writer, rows.release(team.writer), status="grading", reward=None)
    page = rows.browser(team.writer).get(waiting.get_absolute_url()).text
    assert "waits for its verifier" in page
    assert '<dd id="reward"><span class="quiet">not yet' in page
