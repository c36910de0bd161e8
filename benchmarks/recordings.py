"""The proxy's CPU for a call on a long conversation, against rendering and tokenizing it afresh.

python -m benchmarks.recordings
"""

import contextlib
import itertools
import json
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import psutil
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks import servers
from recordings.tokenizing import template_process

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 32_000
# The words in each of the user's turns while a conversation grows, and in those that are timed.
SHAPES = {"Long turns": 400, "Short turns": 40}
TIMED_WORDS, TIMED_CALLS, ROUNDS = 15, 40, 3


class Agent:
    def __init__(self, http: httpx.Client) -> None:
        opened = http.post("/api/v1/recordings", json={"model": "instant"}).raise_for_status()
        self._http, self._opened, self._words = http, opened.json(), _prose()
        self.id: str = self._opened["id"].replace("-", "")
        self.messages: list[dict[str, Any]] = []
        self.tokens = 0

    def say(self, words: int) -> None:
        text = " ".join(itertools.islice(self._words, words))
        self.messages.append({"role": "user", "content": text})
        reply = self._http.post(
            f"{self._opened['base_url']}/chat/completions",
            json={"messages": self.messages},
            headers={"X-API-Key": self._opened["api_key"]},
        )
        self.messages.append(reply.raise_for_status().json()["choices"][0]["message"])
        self.tokens = reply.json()["usage"]["total_tokens"]


class Afresh:
    """What transformers' `apply_chat_template` does, without its own overhead."""

    def __init__(self) -> None:
        config = json.loads(Path(hf_hub_download(MODEL, "tokenizer_config.json")).read_text())
        self._template = template_process.compiled(config["chat_template"])
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))

    def cpu(self, messages: list[dict[str, Any]]) -> float:
        began = time.process_time()
        text = self._template.render(messages=messages, add_generation_prompt=True)
        assert self._tokenizer.encode_batch([text], add_special_tokens=False)[0].ids
        return time.process_time() - began


def speed(hub: servers.Server, agent: Agent, words: int, afresh: Afresh) -> tuple[float, float]:
    """Seconds of CPU for a call: in all the hub's processes, and afresh."""
    while agent.tokens < TOKENS - 1000:
        agent.say(words)
    began, grown = _cpu(hub.process), len(agent.messages)
    for _ in range(TIMED_CALLS):
        agent.say(TIMED_WORDS)
    ours = (_cpu(hub.process) - began) / TIMED_CALLS
    ends = range(grown + 1, len(agent.messages), 2)
    return ours, statistics.median(afresh.cpu(agent.messages[:end]) for end in ends)


def storage(hub: servers.Server, agent: Agent) -> Iterator[str]:
    assert hub.data
    sent = 0
    with contextlib.closing(sqlite3.connect(hub.data / "hub.sqlite")) as database:
        for turn in range(1, 401):
            agent.say(SHAPES["Short turns"])
            sent += agent.tokens
            if turn in (100, 200, 400):
                query = "SELECT * FROM recordings_call WHERE recording_id = ?"
                size = sum(map(_size, itertools.chain(*database.execute(query, [agent.id]))))
                yield (
                    f"{turn} turns, {agent.tokens:,} tokens: {size:,} bytes stored, "
                    f"{size / agent.tokens:.1f} a token. Every call's ids would be {4 * sent:,}."
                )


def compare(hub: servers.Server, http: httpx.Client) -> None:
    afresh = Afresh()
    for name, words in SHAPES.items():
        rounds = [speed(hub, agent := Agent(http), words, afresh) for _ in range(ROUNDS)]
        ours, theirs = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
        ratios = sorted(one / other for one, other in rounds)
        print(
            f"{name}, {len(agent.messages)} messages: {ours:.1f} ms against {theirs:.1f} ms, "
            f"ratio {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )
    print(*storage(hub, Agent(http)), sep="\n")


def _prose() -> Iterator[str]:
    pages = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))
    return itertools.cycle(word for page in pages for word in page.read_text().split())


def _cpu(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])


def _size(value: object) -> int:
    return len(value) if isinstance(value, bytes | str) else 8


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.module("benchmarks.recording.engine") as engine,
        servers.empty_hub(Path(scratch)) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}", headers=server.headers, timeout=120
        ) as client,
    ):
        url = f"http://127.0.0.1:{engine.port}/v1"
        model = {"name": "instant", "url": url, "api": "tokens", "tokenizer": MODEL}
        client.post("/api/v1/models", json=model).raise_for_status()
        compare(server, client)
