import json
from types import SimpleNamespace

import msgspec
import pytest

from episodes import shapes
from episodes.exports.chat import Chat
from rollyard import chat
from rollyard.types import Message, TerminalTool, Tool


def text(said):
    return {"type": "text", "text": said}


def opening(prompt, tools=(), terminal_tool=None):
    observation = msgspec.convert(prompt, list[Message])
    return SimpleNamespace(
        observation=observation, steps=[], tools=tools, terminal_tool=terminal_tool
    )


def written(arguments, name="pay"):
    return {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}


def test_a_prompt_reads_as_it_does_to_the_hub_s_own_harness():
    image = {"type": "image", "mimeType": "image/png", "data": "AA\nAA"}
    call = {"type": "tool_call", "id": "a", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_call_id": "a", "blocks": [text("Dark.")]}
    prompt = [
        {"role": "system", "blocks": [text("Be brief."), text("Be right.")]},
        {"role": "user", "blocks": [text("What is this?"), image]},
        {"role": "assistant", "blocks": [{"type": "reasoning", "text": "Hm."}, text("So."), call]},
        {"role": "user", "blocks": [result]},
        {"role": "tool", "blocks": [text("Late.")], "call_id": "a"},
        {"role": "tool", "blocks": [text("Unasked.")]},
    ]
    (hubs := Chat()).add_prompt(msgspec.convert(prompt, list[shapes.Message]))
    assert chat.messages(opening(prompt)) == hubs.messages


def test_the_terminal_tool_is_described_and_not_offered():
    submit = {
        "tools": [Tool("submit", "", None)],
        "terminal_tool": TerminalTool("submit", "a", "A number."),
    }
    system, question = ({"role": role, "blocks": [text("Add.")]} for role in ("system", "user"))
    for prompt, told in ([system, question], "Add.\n\nA number."), ([question], "A number."):
        episode = opening(prompt, **submit)
        assert [each["content"] for each in chat.messages(episode)] == [told, "Add."]
        assert chat.tools(episode) == []


def test_a_call_is_run_and_answered_under_its_id(client, workbench):
    with client.start(workbench, "train", 0) as episode:
        assert "pay" in [tool["function"]["name"] for tool in chat.tools(episode)]
        step = episode.step(None, chat.calls([written(json.dumps({"reward": "0.5"}))]))
        assert step.reward == 0.5
        (answer,) = chat.messages(episode)
        assert answer == {"role": "tool", "tool_call_id": "a", "content": step.text}
    assert chat.calls(None) == []


@pytest.mark.parametrize(
    "nonsense",
    [
        [written('{"reward": ')],
        [written("[1]")],
        [written('{"a":' * 150 + "1" + "}" * 150)],
        [written('{"a":' * 5000 + "1" + "}" * 5000)],
        [written("", name="x" * 2000)],
        [written("?")] * 300,
    ],
    ids=["cut", "list", "deep", "deeper", "long name", "too many"],
)
def test_a_model_cannot_escape_its_score_with_nonsense(client, workbench, nonsense):
    with client.start(workbench, "train", 0) as episode:
        step = episode.step(None, chat.calls(nonsense))
        assert step.messages and all(message.error for message in step.messages)
    assert episode.fault is None
