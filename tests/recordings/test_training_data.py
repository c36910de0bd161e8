"""From a group on a real hub to padded arrays, by the client and the command line."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import openai
import pytest
from click.testing import CliRunner

from examples import load_sequences
from rollyard import AsyncClient, Client, HubError
from rollyard._cli import cli
from tests.client.proxy import Proxy
from tests.hubs import ROOT, eventually
from tests.recordings import stored
from tests.recordings.recorded import Recording, user
from tests.recordings.vocabulary import END, encode, spell

AGENT = """
import os, sys, urllib.request as web
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
body = b'{"model": "any", "messages": [{"role": "user", "content": "Hi"}]}'
web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))
print(os.environ["ROLLYARD_RECORDING"])
sys.exit(3)
"""
BOTH_CLIENTS = """
import anthropic, openai, os, signal, time
asked = {"model": "any", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
openai.OpenAI().chat.completions.create(**asked)
anthropic.Anthropic().messages.create(**asked)
os.kill(os.getppid(), signal.SIGTERM)
time.sleep(100)
"""


@pytest.fixture
def client(admin):
    with Client(admin.hub.url, admin.token) as connected:
        yield connected


@pytest.fixture
def name(admin, model, tokenizer):
    return model.register(admin, tokenizer())


def chat(recording, *texts):
    """Each text begins a conversation of its own, and so a sequence."""
    with openai.OpenAI(base_url=recording.base_url, api_key=recording.api_key) as agent:
        for text in texts:
            agent.chat.completions.create(model="any", messages=[user(text)])


def figures(recording):
    return [(each.reward, each.advantage, each.left_out) for each in recording.sequences()]


@pytest.mark.usefixtures("isolation")
def test_a_group_s_figures_reach_padded_arrays(
    client, admin, workbench, name, model, tmp_path, caplog
):
    group = client.start_group(workbench, "train", 10**9 + 9001, 5, variant="endless")
    won, lost, crashed, dropped, flagged = group.episodes
    recordings = {each: client.start_recording(name, episode=each.id) for each in group.episodes}
    for episode, recording in recordings.items():
        chat(recording, *["Hi", "The weather in Oslo?"][: 1 + (episode is won)])
    won.call("pay", {"reward": "1", "finished": True})
    assert figures(recordings[won]) == [(1, None, "pending")] * 2
    assert figures(recordings[lost]) == [(None, None, "pending")]

    for episode, reward in (lost, "0"), (flagged, "1"):
        episode.call("pay", {"reward": reward, "finished": True})
    crashed.call("python", {"source": "1 / 0"})
    dropped.fail("The trainer broke.")
    admin.http.post(f"/api/v1/episodes/{flagged.id}/flag", json={"reason": "Cheated."})
    eventually(lambda: admin.get(f"groups/{group.id}")["status"] == "done")

    high, low, last = client.read_group(group.id).advantages[:3]
    assert last < low < 0 < high
    caplog.clear()
    assert list(map(figures, recordings.values())) == [
        [(1, high, None)] * 2,
        [(0, low, None)],
        [(None, last, None)],
        [(None, None, "failed")],
        [(None, None, "flagged")],
    ]
    assert caplog.messages == [
        f"Recording {recordings[flagged].id} is not to be trained on: flagged."
    ]

    trainable = [(each.episode, each.advantage) for each in group.sequences()]
    assert trainable == [(won.id, high), (won.id, high), (lost.id, low), (crashed.id, last)]

    said = admin.cli("sequences", "--group", group.id, "-o", tmp_path / "run.parquet").stderr
    assert "Exported 4 sequences" in said
    assert "left out: 1 flagged, 1 failed. See --include-quarantined." in said
    options = "--group", group.id, "--include-quarantined", "--json", "-o", tmp_path / "run.jsonl"
    assert json.loads(admin.cli("sequences", workbench, *options).stdout)["sequences"] == 6
    exchanges = [model.exchanges[at] for at in (3, 2, 0, 1)]
    for path in tmp_path / "run.parquet", tmp_path / "run.jsonl":
        (batch,) = load_sequences.batches(path, pad_id=END)
        assert batch["advantages"].tolist() == pytest.approx([last, low, high, high])
        for at, (prompt, ids, logprobs, _) in enumerate(exchanges):
            padding = [0] * (batch["input_ids"].shape[1] - len(prompt + ids))
            unread = [0] * len(prompt)
            assert batch["input_ids"][at].tolist() == prompt + ids + [END] * len(padding)
            assert batch["attention_mask"][at].tolist() == [1] * len(prompt + ids) + padding
            assert batch["loss_mask"][at].tolist() == unread + [1] * len(ids) + padding
            assert batch["logprobs"][at].tolist() == unread + logprobs + padding
    example = [sys.executable, ROOT / "examples/load_sequences.py", tmp_path / "run.jsonl"]
    printed = subprocess.check_output(example, text=True)
    assert printed.startswith("Skipping 2 ") and printed.endswith(" tokens, 8 trained\n")


def test_the_asynchronous_client_opens_reads_and_closes(admin, name, model):
    async def play():
        async with AsyncClient(admin.hub.url, admin.token) as client:
            fixed = {"temperature": 0.5}
            async with await client.start_recording(name, sampling=fixed) as recording:
                await asyncio.to_thread(chat, recording, "Hi")
            with pytest.raises(HubError, match="no model"):
                await client.start_recording("absent")
            return recording, await client.sequences(recording.id)

    recording, (sequence,) = asyncio.run(play())
    assert sequence.token_ids == model.exchanges[0].prompt + encode("hello") + [END]
    assert sequence.calls[0]["sampling"]["temperature"] == 0.5
    assert (sequence.episode, sequence.reward, sequence.left_out) == (None, None, None)
    with pytest.raises(openai.APIStatusError, match="was closed"):
        chat(recording, "Again")


def test_record_runs_an_agent_and_ends_as_it_did(admin, name):
    ran = admin.cli("record", name, "--top-k", 5, "--", sys.executable, "-c", AGENT)
    assert (ran.returncode, "Recorded 1 call and 0 forks." in ran.stderr) == (3, True)
    summary = admin.get(f"recordings/{ran.stdout.strip()}")
    assert (summary["status"], summary["sampling"]) == ("closed", {"top_k": 5})
    exported = admin.cli("sequences", "--recording", summary["id"]).stdout
    assert spell(stored.parsed(exported)[0]["token_ids"]).endswith("hello<|im_end|>")


@pytest.mark.slow
def test_record_leads_both_official_clients_here_and_passes_a_signal_on(admin, name):
    before = {"ANTHROPIC_AUTH_TOKEN": "another", "OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}
    hub = {"ROLLYARD_URL": admin.hub.url, "ROLLYARD_TOKEN": admin.token}
    ran = admin.hub.run("record", name, "--", sys.executable, "-c", BOTH_CLIENTS, **hub | before)
    assert ran.returncode == 128 + signal.SIGTERM, ran.stderr
    assert "Recorded 2 calls and 1 fork." in ran.stderr


def test_record_alone_prints_what_a_shell_takes(admin, name, workbench):
    episode = admin.start(workbench)
    variables = admin.cli("record", name, "--episode", episode.id).stdout
    script = ["sh", "-c", f'{variables}"$0" -c "$1"', sys.executable, AGENT]
    ran = subprocess.run(script, capture_output=True, text=True, env={"PATH": os.defpath})
    episode.close()
    summary = admin.get(f"recordings/{ran.stdout.strip()}")
    assert (summary["episode"], summary["calls"], summary["status"]) == (episode.id, 1, "open")


@pytest.mark.parametrize(
    "call",
    [
        ["record", "any", "--", "no-such-program"],
        ["record", "any", "--json", "--", "true"],
        ["sequences", "-o", "run.csv"],
    ],
)
def test_a_wrong_call_exits_with_2(call):
    assert CliRunner().invoke(cli, call).exit_code == 2


def test_a_group_s_sequences_leave_out_a_failure_that_the_hub_never_heard_of(
    admin, workbench, name
):
    with Proxy(admin.hub) as proxy, Client(proxy.url, admin.token) as client:
        group = client.start_group(workbench, "train", 0, 3)
        for episode in group.episodes:
            opened = Recording(admin, name, episode=episode.id)
            chat(opened, "Hi")
        won, lost, dropped = group.episodes
        with pytest.raises(ValueError, match="still runs"):
            group.sequences()
        for episode, reward in (won, "1"), (lost, "0"):
            episode.call("pay", {"reward": reward, "finished": True})
        proxy.fail("/close", [400])
        dropped.fail("The trainer broke.")
        assert client.read(dropped.id).status == "running"
        proxy.fail("&receipt=true", ["half", 503])
        found = [(each.episode, round(each.advantage), each.left_out) for each in group.sequences()]
    assert found == [(won.id, 1, None), (lost.id, -1, None)]
    assert len(proxy.times("&receipt=true")) == 3
    admin.http.post(f"/api/v1/episodes/{dropped.id}/close")
