"""Calls as Qwen3.5 writes them, with <function=...>, and as GLM does, in pairs of tags."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.engine import tagged, tools
from inference.engine.turns import Turn

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
SCHEMAS = {
    "run": {
        "properties": {
            "code": TEXT,
            "seconds": NUMBER,
            "note": {"anyOf": [TEXT, {"type": "null"}]},
            "label": {"type": ["string", "null"]},
        }
    },
    "now": {},
}


def function(name, **values):
    parameters = (f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"\n<function={name}>\n{''.join(parameters)}</function>\n"


def pairs(name, **values):
    each = (f"<arg_key>{k}</arg_key>\n<arg_value>{v}</arg_value>\n" for k, v in values.items())
    return f"{name}\n{''.join(each)}"


both_forms = pytest.mark.parametrize("written", [function, pairs])


@both_forms
@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("seconds", "7", 7),
        ("code", "7", "7"),
        ("note", "true", "true"),
        ("label", "[1]", "[1]"),
        ("seconds", "soon", "soon"),
        ("unlisted", '{"a": [1, null]}', {"a": [1, None]}),
        ("unlisted", "True", True),
        ("unlisted", "None", None),
        ("code", "", ""),
        ("code", "  if a < b:\n\n    pass\n", "  if a < b:\n\n    pass\n"),
    ],
)
def test_the_schema_says_which_values_are_text(written, key, text, value):
    assert tagged.read(written("run", **{key: text}), SCHEMAS) == ("run", {key: value})


@both_forms
def test_a_call_may_have_no_arguments_or_name_no_tool(written):
    assert tagged.read(written("now"), SCHEMAS) == ("now", {})
    assert tagged.read(written("fly", to=1), SCHEMAS) == ("fly", {"to": 1})


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("<function=run>\n<parameter=code>\nx = 1", "<parameter=code>\nx = 1"),
        ("<function=run>now</function>", "now"),
        ("run<arg_key>code</arg_key>", "<arg_key>code</arg_key>"),
    ],
)
def test_malformed_arguments_stay_as_they_were_written(body, arguments):
    assert tagged.read(body, SCHEMAS) == ("run", arguments)


@pytest.mark.parametrize("body", ["", "hello", "now or never", "<function=>", "{}"])
def test_what_names_no_function_is_no_call(body):
    assert tagged.read(body, SCHEMAS) is None


@pytest.mark.parametrize("schema", [{"properties": []}, {"properties": {"a": {"anyOf": [True]}}}])
def test_an_odd_schema_is_as_good_as_none(schema):
    assert tagged.read(pairs("f", a=1), {"f": schema}) == ("f", {"a": 1})


def test_a_value_that_holds_its_own_closing_tag_is_malformed():
    """These forms have no escapes."""
    body = pairs("run", code="</arg_value>")
    assert tagged.read(body, SCHEMAS) == ("run", body.removeprefix("run").strip())


@both_forms
@given(code=st.text(), seconds=st.integers(-(2**31), 2**31), cut=st.integers(0, 200))
def test_parallel_calls_are_read_whole_wherever_a_stream_is_cut(written, code, seconds, cut):
    bodies = written("run", code=code, seconds=seconds), written("now")
    text = "Wait.\n\n" + "\n".join(f"<tool_call>{body}</tool_call>" for body in bodies)
    turn = Turn(most_calls=None, schemas=SCHEMAS)

    first, last = turn.add(text[:cut], last=False), turn.add(text[cut:], last=True)

    assert first.get("content", "") + last.get("content", "") == "Wait."
    calls = [call["function"] for call in last["tool_calls"]]
    assert [(call["name"], json.loads(call["arguments"])) for call in calls] == [
        ("run", {"code": code, "seconds": seconds}),
        ("now", {}),
    ]


@pytest.mark.parametrize(
    ("form", "rest"),
    [
        ("function", "<parameter=seconds>\n7\n</parameter>\n</function>\n</tool_call>"),
        ("pairs", "<arg_key>seconds</arg_key><arg_value>7</arg_value></tool_call>"),
    ],
)
def test_a_forced_call_goes_on_from_its_opening(form, rest):
    turn = Turn(tools.opening("run", form), most_calls=None, schemas=SCHEMAS)

    (call,) = turn.add(rest, last=True)["tool_calls"]

    assert call["function"] == {"name": "run", "arguments": '{"seconds": 7}'}
