"""The files that tell an audit what production is like."""

import json

import pytest

from rollyard import _production

SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
NAMED = {"name": "find", "description": "Find one."}
RECORDS = [{"subject": " Réfund, pls", "order": ""}, {"subject": "Hi\nthere", "order": "7"}]
LINES = "\r\n".join(map(json.dumps, RECORDS))


def written(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    "document",
    [
        {"tools": [NAMED | {"input_schema": SCHEMA}]},
        {"jsonrpc": "2.0", "result": {"tools": [NAMED | {"inputSchema": SCHEMA}]}},
        [{"type": "function", "function": NAMED | {"parameters": SCHEMA}}],
        [{"type": "function", **NAMED, "parameters": SCHEMA}],
    ],
)
def test_every_kind_of_tool_list_reads_the_same(tmp_path, document):
    path = written(tmp_path, "tools.json", json.dumps(document), "utf-16")
    assert _production.tools(path) == [NAMED | {"input_schema": SCHEMA}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", LINES),
        ("a.json", LINES),
        ("a.log", LINES),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"tickets": RECORDS})),
        ("a.csv", '\ufeffsubject,order\r\n" Réfund, pls",\r\n\r\n"Hi\nthere",7\r\n'),
        ("a.csv", 'subject, order\n" Réfund, pls", \n"Hi\nthere", 7'),
        ("a.CSV", 'sep=;\nsubject;order;\n Réfund, pls;;\n"Hi\nthere";7;'),
    ],
)
def test_a_sample_keeps_its_untidiness(tmp_path, name, text):
    assert _production.sample(written(tmp_path, name, text)) == RECORDS


def test_lines_of_text_and_missing_numbers(tmp_path):
    assert _production.sample(written(tmp_path, "a.txt", "[1] a \r\n\nb")) == ["[1] a ", "b"]
    assert _production.sample(written(tmp_path, "a.jsonl", '{"n": NaN}')) == [{"n": None}]


@pytest.mark.parametrize(
    ("read", "name", "text", "words"),
    [
        (_production.tools, "a.json", '{"find": {}}', "must hold a list"),
        (_production.tools, "a.json", '[{"type": "web_search"}]', "for tool 1"),
        (_production.sample, "a.jsonl", '{"a": 1}\n\n{"a": ', "at line 3"),
        (_production.sample, "a.csv", "Tickets\na,b\n1,2", "at line 2"),
        (_production.sample, "a.csv", "a,b\n", "no record"),
        (_production.sample, "a.txt", "Réfund", "not UTF-8"),
        (_production.sample, "a.txt", "Refund\0", "NUL"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(tmp_path, read, name, text, words):
    with pytest.raises(_production.Unreadable, match=words):
        read(written(tmp_path, name, text, "cp1252"))
