import csv
import io
import json

import pyarrow.parquet as pq
import pytest
from asgiref.sync import async_to_sync

from episodes import tasks
from episodes.exports import chat, parquet, reading
from episodes.models import Opening, Step
from episodes.shapes import (
    Action,
    Call,
    ImageBlock,
    Message,
    ReasoningBlock,
    TextBlock,
    ToolCallBlock,
    ToolResultBlock,
)
from tests import rows

FAULT = {"status": "failed", "reward": None, "fault_source": "environment", "fault_kind": "crash"}
WITH_ANSWERS = {"rollyard.toml": '[tasks]\nprivate = ["answer"]\nheld_out = ["test"]\n'}
EVERY = {"include_quarantined": "true"}
AWKWARD = '=1+1\0 "한글" \u2028\x85\r\n'


@pytest.fixture
def quiz(team):
    return rows.release(team.writer, files=WITH_ANSWERS)


def download(user, extension="jsonl", **query):
    response = rows.program(user).get(f"/api/v1/episodes/export.{extension}", query)
    assert response.status_code == 200, response.text
    assert response.is_async

    async def read():
        return b"".join([chunk async for chunk in response])

    return async_to_sync(read)()


def exported(user, **query):
    return [json.loads(line) for line in download(user, **query).decode().splitlines()]


def ids(user, **query):
    return [record["id"] for record in exported(user, **query)]


def test_images_follow_the_answers_to_every_call_of_their_turn():
    conversation = chat.Chat()
    calls = [Call("look", {"at": "한"}), Call("wait", {}, id="mine"), Call("wait", {}, id="mine")]
    image = ImageBlock("aGk=", "image/png")
    answers = [Message("tool", blocks) for blocks in ([TextBlock("Here."), image], [], [])]
    conversation.add_step(4, Action("Hm.", calls), answers)

    turn, *replies, shown = conversation.messages
    assert turn["content"] == "Hm."
    assert turn["tool_calls"][0] == {
        "id": "call_4_0",
        "type": "function",
        "function": {"name": "look", "arguments": '{"at":"한"}'},
    }
    expected = ["call_4_0", "mine", "call_4_2"]
    assert [call["id"] for call in turn["tool_calls"]] == expected
    assert [reply["tool_call_id"] for reply in replies] == expected
    assert replies[0]["content"] == f"Here.\n{chat.IMAGE_FOLLOWS}"
    url = {"url": "data:image/png;base64,aGk="}
    assert shown == {"role": "user", "content": [{"type": "image_url", "image_url": url}]}


def test_a_prompt_keeps_its_roles_its_examples_and_their_results():
    conversation = chat.Chat()
    conversation.add_prompt(
        [
            Message("system", [TextBlock("Be brief.")]),
            Message("assistant", [ReasoningBlock("Why?"), ToolCallBlock("a", "go", {})]),
            Message("user", [ToolResultBlock("a", [TextBlock("Gone.")]), TextBlock("Again.")]),
        ]
    )
    system, example, result, user = conversation.messages
    assert system == {"role": "system", "content": "Be brief."}
    assert (example["content"], example["reasoning_content"]) == (None, "Why?")
    assert result == {"role": "tool", "tool_call_id": "a", "content": "Gone."}
    assert user == {"role": "user", "content": "Again."}


def test_a_record_has_the_task_the_rewards_and_the_exact_text(team, quiz):
    episode = rows.episode(team.reader, quiz, ["One.", AWKWARD], index=2, seed=2**63 - 1, model="m")
    Step.objects.filter(seq=1).update(reward=1)
    [record] = exported(team.reader)
    expected = {
        **{"format_version": 1, "id": str(episode.id), "environment": "acme/quiz"},
        **{"version": "1.0", "split": "train", "index": 2, "seed": 2**63 - 1, "model": "m"},
        **{"reward": 1, "step_rewards": [None, 1], "step_messages": [1, 3], "player": "reader"},
    }
    assert {name: record[name] for name in expected} == expected
    assert [tool["function"]["name"] for tool in record["tools"]] == ["go"]
    assert [each["content"] for each in record["messages"]] == ["Go.", None, "One.", None, AWKWARD]


def test_a_prompt_that_was_asked_for_late_stands_where_it_was_seen(team, quiz):
    rows.episode(team.reader, quiz, ["One.", "Two."])
    Opening.objects.update(prompted_at=1)
    [record] = exported(team.reader)
    assert [each["content"] for each in record["messages"]] == [None, "One.", "Go.", None, "Two."]


def test_parquet_holds_what_json_lines_does(team, quiz, monkeypatch):
    monkeypatch.setattr(parquet, "GROUP_ROWS", 2)
    for fields in ({"reward": -0.5}, FAULT, {"reward": None, "index": None, "custom": True}):
        rows.episode(team.writer, quiz, [AWKWARD], **fields)
    file = pq.ParquetFile(io.BytesIO(download(team.writer, "parquet", **EVERY)))
    assert file.num_row_groups == 2
    for row, record in zip(file.read().to_pylist(), exported(team.writer, **EVERY), strict=True):
        row |= {name: json.loads(row[name]) for name in parquet.AS_JSON}
        row |= {n: row[n].isoformat().replace("+00:00", "Z") for n in ("created_at", "ended_at")}
        assert row == record
    assert pq.read_table(io.BytesIO(download(team.outsider, "parquet"))).num_rows == 0


def test_every_episode_comes_once_however_they_are_batched(team, quiz, monkeypatch):
    for name, size in {"FOUND_AT_ONCE": 5, "LOADED_AT_ONCE": 3, "ROWS_AT_ONCE": 4}.items():
        monkeypatch.setattr(reading, name, size)
    made = [rows.episode(team.writer, quiz, [str(n)] * (n % 3)) for n in range(10)]
    found = [(record["id"], record["steps"]) for record in exported(team.writer)]
    assert found == [(str(each.id), each.step_count) for each in reversed(made)]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_held_out_and_running_episodes_come_only_when_asked_for(team, quiz, is_indexed):
    ended = str(rows.episode(team.reader, quiz).id)
    held_out = str(rows.episode(team.reader, quiz, split="test").id)
    running = str(rows.episode(team.reader, quiz, status="running", reward=None).id)
    if is_indexed:
        tasks.sweep()
    assert ids(team.writer) == ids(team.reader) == [ended]
    assert ids(team.writer, status="running") == [running]
    assert ids(team.writer, include_held_out="true") == [held_out, ended]
    assert ids(team.reader, include_held_out="true") == [ended]
    assert ids(team.outsider) == []


def test_a_refusal_comes_before_the_first_byte(team, quiz):
    def status(program, query):
        return program.get(f"/api/v1/episodes/export.{query}").status_code

    held_out = "jsonl?environment=acme/quiz&include_held_out=true"
    assert status(rows.program(team.reader), held_out) == 403
    assert status(rows.program(team.writer, ["read"]), held_out) == 403
    assert status(rows.browser(), "jsonl") == 401
    for query in ("jsonl?environment=acme/quizz", "csv?environment=acme/quiz&version=9", "xml"):
        assert status(rows.program(team.writer), query) == 404
    assert status(rows.program(team.writer), "jsonl?status=lost") == 422


def test_answers_and_tracebacks_stay_with_writers(team, quiz):
    rows.episode(team.reader, quiz, fault_traceback="answer = 'key'", **FAULT)
    Opening.objects.update(task={"question": "Which?", "answer": "key"})
    [record] = exported(team.reader, **EVERY)
    assert (record["task"], record["reward"]) == ({"question": "Which?"}, None)
    assert record["fault"]["traceback"] == ""
    assert exported(team.writer, **EVERY)[0]["fault"]["traceback"] == "answer = 'key'"


def test_a_summary_holds_no_formula_and_keeps_its_numbers(team, quiz):
    rows.episode(team.writer, quiz, reward=-0.5, model="a-b")
    for text in ("=1+1", "+1", "-1", "@a", "\t=1", " \r=1", "\uff1d1", "a;=1", 'a\n"=1', "\0=1"):
        rows.episode(team.writer, quiz, model=text, split=text, fault_detail=text, **FAULT)
    content = download(team.writer, "csv").decode("utf-8-sig")

    *failed, plain = csv.DictReader(io.StringIO(content, newline=""))
    assert (plain["model"], plain["custom"]) == ("a-b", "false")
    assert ",-0.5," in content
    assert {row["reward"] for row in failed} == {""}
    assert failed[-1]["model"] == "'=1+1"
    for delimiter in ",;\t":
        cells = [c for row in csv.reader(content.splitlines(), delimiter=delimiter) for c in row]
        risky = {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@\uff1d"))}
        assert risky <= {"-0.5"}


def test_every_format_tells_of_groups_branches_and_rebuilds(team, quiz):
    parent = rows.episode(team.writer, quiz)
    fields = {"parent": parent, "branched_at": 1, "rebuilds": 2, **rows.PROVOKED}
    [member] = rows.group(team.writer, quiz, fields)
    [line] = exported(team.writer, group=member.group, **EVERY)
    [row] = pq.read_table(io.BytesIO(download(team.writer, "parquet", **EVERY))).to_pylist()[:1]
    summary = download(team.writer, "csv", group=member.group).decode("utf-8-sig")
    [cells] = csv.DictReader(io.StringIO(summary))
    for record in (line, row, cells):
        found = [str(record[name]) for name in ("group", "parent", "branched_at", "rebuilds")]
        assert found == [str(member.group), str(parent.id), "1", "2"]
    assert line["fault"]["provoked"] is row["fault"]["provoked"] is True
    assert cells["fault_provoked"] == "true"


def test_injected_trouble_is_listed_beside_the_messages_and_not_in_them(team, quiz):
    rows.episode(team.writer, quiz, ["One.", "Try later."])
    troubled = rows.episode(team.writer, quiz, ["One.", "Try later."]).steps.filter(seq=1)
    troubled.update(
        messages=[troubled.get().messages[0] | {"error": "unavailable"}],
        injected=[{"call": 0, "kind": "delay", "seconds": 1.5}, {"call": 0, "kind": "error"}],
    )
    record, plain = exported(team.writer)
    assert record["messages"] == plain["messages"]
    assert record["injected"] == [
        {"step": 1, "call": 0, "kind": "delay", "seconds": 1.5},
        {"step": 1, "call": 0, "kind": "error", "seconds": 0},
    ]
    table = pq.read_table(io.BytesIO(download(team.writer, "parquet")))
    assert table["injected"].to_pylist() == [record["injected"], []]
