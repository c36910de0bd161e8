import json
import re

import pytest
from asgiref.sync import async_to_sync
from django.test import Client
from django.utils import timezone

from environments import downloads
from episodes.models import Opening
from episodes.showing import trajectories
from tests import rows
from tests.episodes.work import counting_work

ANSWERS = {"rollyard.toml": '[tasks]\nprivate = ["answer"]\nheld_out = ["test"]\n'}
FAULT = {
    **{"status": "failed", "reward": None, "fault_source": "environment"},
    **{"fault_kind": "exception", "fault_detail": "KeyError", "fault_traceback": "quoted-source"},
}


@pytest.fixture
def release(team):
    return rows.release(team.writer, files=ANSWERS)


def shown(response):
    return [int(seq) for seq in re.findall(r'id="step-(\d+)"', response.text)]


def chunks(response):
    async def read():
        return [chunk async for chunk in response.streaming_content]

    return async_to_sync(read)()


def text_of(response):
    return b"".join(chunks(response)).decode() if response.streaming else response.text


def addresses(episode):
    pages = [episode.get_absolute_url() + part for part in ("", "steps/", "chart/")]
    return pages + [f"/api/v1/episodes/{episode.id}{part}" for part in ("", "/steps", "/download")]


def tools(*names):
    return {"tools": [{"name": name, "description": "", "input_schema": None} for name in names]}


def test_anyone_reads_an_opened_episode_and_no_other(team, release):
    earlier = rows.episode(team.writer, release)
    release.environment.episodes_public_since = timezone.now()
    release.environment.save()
    opened = rows.episode(team.writer, release)
    held_out = rows.episode(team.writer, release, split="test")
    for episode, status in ((opened, 200), (earlier, 404), (held_out, 404)):
        assert {Client().get(url).status_code for url in addresses(episode)} == {status}
    assert "held out" in rows.browser(team.writer).get(held_out.get_absolute_url()).text


def test_a_traceback_is_for_writers_and_an_answer_for_nobody(team, release):
    episode = rows.episode(team.reader, release, **FAULT)
    Opening.objects.update(task={"question": "the-question", "answer": "the-key"})
    for user in (team.reader, team.writer):
        (client := Client()).force_login(user)
        seen = [text_of(client.get(url)) for url in addresses(episode)]
        words = ("the-question", "the-key", "quoted-source")
        counts = [sum(word in text for text in seen) for word in words]
        assert counts == [4, 0, 4 if user == team.writer else 0]


def test_a_link_leads_to_its_step_however_large_the_others_are(team, release):
    says = ["small"] * 40 + ["x" * trajectories.BYTES_A_STRETCH] + ["small"] * 4
    page = rows.episode(team.writer, release, says).get_absolute_url()
    client = rows.browser(team.writer)
    assert shown(client.get(page, {"step": 25})) == list(range(20, 40))
    assert shown(client.get(page, {"step": 40})) == [40]
    assert shown(client.get(page, {"step": 42})) == [42, 43, 44]
    assert shown(client.get(page, {"step": 10**30})) == [44]
    assert shown(client.get(f"{page}steps/", {"start": 10**30})) == []
    for bad in ("?step=-1", "?step=%00", "steps/?limit=999", "steps/?start="):
        assert client.get(page + bad).status_code == 422


def test_the_database_does_no_more_for_a_page_of_a_long_episode(team, release):
    client = rows.browser(team.writer)

    def instructions(count):
        episode = rows.episode(team.writer, release, ["Hm."] * count)
        episode.steps.filter(seq=count - 1).update(tools=tools("go", "stop"))
        with counting_work() as ticks:
            for seq in (0, count // 2, count - 1):
                assert seq in shown(client.get(episode.get_absolute_url(), {"step": seq}))
        return len(ticks)

    assert instructions(3000) < 1.2 * instructions(300)


def test_a_change_of_tools_is_told_against_the_last_set_in_reach(team, release):
    episode = rows.episode(team.writer, release, ["Hm."] * 300)
    for seq, names in {5: ["go", "stop"], 30: ["stop"], 299: ["wait"]}.items():
        episode.steps.filter(seq=seq).update(tools=tools(*names))
    changes = [trajectories.stretch(episode, seq, 1).steps[0].tool_change for seq in (5, 30, 299)]
    assert changes == [
        {"Added": ["stop"], "Changed": ["go"]},
        {"Removed": ["go"]},
        {"Now": ["wait"]},
    ]


@pytest.mark.parametrize("count", [0, 450])
def test_the_download_is_the_whole_trajectory_in_chunks(team, release, count):
    episode = rows.episode(team.writer, release, [f"Said \0{n} " * 500 for n in range(count)])
    client, path = rows.program(team.reader), f"/api/v1/episodes/{episode.id}"
    response = client.get(f"{path}/download")
    assert response.is_async and response["Content-Disposition"].startswith("attachment")
    parts = chunks(response)
    steps = client.get(f"{path}/steps").json()["results"]
    assert json.loads(b"".join(parts)) == {"episode": client.get(path).json(), "steps": steps}
    assert len(steps) == count
    assert max(map(len, parts)) < downloads.TURN_BYTES + 10_000


def test_only_the_player_names_the_model(team, release):
    episode = rows.episode(team.reader, release, status="running", reward=None)
    path, player = f"/api/v1/episodes/{episode.id}", rows.program(team.reader, ["play"])

    def patch(client, body):
        return client.patch(path, json.dumps(body), "application/json").status_code

    assert patch(player, {"model": "<b>small-7b</b>"}) == 200
    others = [Client(), rows.program(team.outsider), rows.program(team.owner)]
    others.append(rows.program(team.reader, ["read"]))
    assert [patch(client, {"model": "other"}) for client in others] == [401, 404, 403, 403]
    bad = [[], {}, {"model": "x" * 201}, {"model": "\0"}, {"model": "\ud800"}]
    assert {patch(player, body) for body in [*bad, {"model": "m", "reward": 9}]} == {422}
    assert "&lt;b&gt;small-7b" in rows.browser(team.owner).get(episode.get_absolute_url()).text
    path = f"/api/v1/episodes/{rows.episode(team.reader, release).id}"
    assert patch(player, {"model": "too late"}) == 409


def test_an_ors_client_names_its_model_by_its_session_id(ors, admin, workbench):
    with ors.environment(workbench).session(split="train", index=0) as session:
        session.get_prompt()
        path = f"episodes/{session.sid}"
        admin.http.patch(f"/api/v1/{path}", json={"model": "small-7b"}).raise_for_status()
        session.call_tool("pay", {"reward": "1", "finished": True})
    stored = admin.get(path)
    assert (stored["status"], stored["model"]) == ("finished", "small-7b")


def test_the_rest_of_a_long_verdict_at_the_close_is_a_link_away(team, release):
    episode = rows.episode(team.writer, release, status="abandoned")
    verdict = {"role": "user", "blocks": [{"type": "text", "text": "x" * 30_000}], "reward": 0.5}
    Opening.objects.filter(episode=episode).update(settlement=[verdict])
    page = rows.browser(team.writer).get(episode.get_absolute_url()).text
    (link,) = re.findall(r'The last 8,000 are only in <a href="(.*?)"', page)
    assert rows.program(team.writer).get(link).json()["settlement"] == [verdict]
