"""Recordings with calls, stored directly, for tests that use Django in their own process."""

import hashlib
import io
import json

import numpy as np
import pyarrow.parquet as pq
from asgiref.sync import async_to_sync
from django.conf import settings

from accounts.models import Owner
from inference.engine.images import Image
from inference.models import Model
from recordings import storing
from recordings.models import Recording
from recordings.tokenizing import copies
from recordings.tree import ID, LOGPROB, Fork, Node, Sample
from tests import pictures, rows
from tests.recordings import vocabulary

IMAGE = Image(hashlib.sha256(pictures.PNG).hexdigest(), "image/png", pictures.PNG)


def recording(maker, episode=None, turns=(("Hi", "hello"),), model="acme/small", **fields):
    """Each turn is what a call adds and what it samples, as text or as ids. A third item is the
    number of the call that it goes on from, with how many ids it keeps, which makes it a fork."""
    folder = settings.DATA_DIR / "stored-words"
    tokenizer = copies.of(str(folder) if folder.exists() else vocabulary.write(folder))
    owner, name = model.split("/")
    registered, _ = Model.objects.get_or_create(
        owner=Owner.objects.get(name=owner),
        name=name,
        defaults={"url": "http://127.0.0.1:9/v1", "created_by": maker},
    )
    given = {"model": registered, "tokenizer": tokenizer, "episode": episode, "sampling": {}}
    made, nodes = Recording.objects.create(created_by=maker, **given), []
    for turn in turns:
        nodes.append(node(nodes, *turn))
        assert storing.append(made.id, nodes[-1])
    Recording.objects.filter(id=made.id).update(**fields)
    return made


def node(nodes, added, sampled, leaves=None, versions=((0, "v1"),)):
    added, sampled = (
        np.array(vocabulary.encode(each) if isinstance(each, str) else each, ID)
        for each in (added, sampled)
    )
    base = nodes[leaves[0] if leaves else -1] if nodes else None
    logprobs = -np.arange(1, len(sampled) + 1, dtype=LOGPROB) / 4
    return Node(
        number=len(nodes),
        parent=base,
        marks=[],
        setting="",
        is_whole=True,
        fork=Fork("edit", "A message is another.") if leaves else None,
        base=base,
        kept=leaves[1] if leaves else base.length if base else 0,
        added=added,
        sample=Sample(sampled, logprobs, {"temperature": 1.0}, list(versions), "stop"),
    )


def download(user, extension="jsonl", **query):
    return rows.program(user).get(f"/api/v1/recordings/export.{extension}", query)


def export(user, extension="jsonl", **query):
    """The rows, and how many recordings were left out for each reason."""
    response = download(user, extension, **query)
    assert response.status_code == 200, response.json()
    return parsed(_content(response), extension), left_out(response)


@async_to_sync
async def _content(response):
    return b"".join([chunk async for chunk in response])


def parsed(content, extension="jsonl"):
    if extension == "jsonl":
        return list(map(json.loads, content.splitlines()))
    found = pq.read_table(io.BytesIO(content)).to_pylist()
    for call in (call for row in found for call in row["calls"]):
        call["sampling"] = json.loads(call["sampling"])
    return found


def left_out(response):
    pairs = (each.split("=") for each in response.headers["Rollyard-Left-Out"].split(", "))
    return {why: int(count) for why, count in pairs if count != "0"}
