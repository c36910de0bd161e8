"""The corners of the ORS wire protocol."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from episodes.doors.ors import sse
from tests.hubs import eventually
from tests.wire import Session, events, outcome


@pytest.fixture
def session(admin, workbench):
    session = Session(admin, workbench).create()
    yield session
    session.post("delete")


def test_health_needs_no_token_and_the_rest_does(hub, admin, workbench):
    anonymous = {"X-API-Key": ""}
    assert admin.http.get("/health", headers=anonymous).json() == {"status": "ok"}
    assert admin.http.get(f"/{workbench}/tools", headers=anonymous).status_code == 401
    assert admin.http.post("/create_session", headers=anonymous).status_code == 401
    bearer = anonymous | {"Authorization": f"Bearer {admin.token}"}
    assert admin.http.get(f"/{workbench}/tools", headers=bearer).status_code == 200


def test_environments_and_variants_are_listed(admin, workbench):
    assert workbench in admin.http.get("/list_environments").json()
    assert Session(admin, workbench).get("list_environments").json() == ["workbench", "endless"]


def test_splits_have_types(admin, workbench):
    splits = admin.http.get(f"/{workbench}/splits").json()
    assert [split["type"] for split in splits] == ["train", "test", "validation"]


def test_names_are_matched_in_any_case_and_bare_paths_need_no_redirect(admin, workbench):
    assert Session(admin, workbench.upper()).get("ENDLESS/splits").status_code == 200
    assert Session(admin, "workbench").get("splits").status_code == 200


def test_a_mistyped_name_gets_a_suggestion(admin, workbench):
    response = admin.http.get("/admin/workbnch/tools")
    assert (response.status_code, response.json()["hint"]) == (404, f"Did you mean {workbench}?")


def test_discovery_starts_no_episode(admin, workbench):
    session = Session(admin, workbench)
    session.post("tasks", split="train").raise_for_status()
    assert session.post("delete_session").json() == {"sid": session.sid}
    assert admin.http.get(f"/api/v1/episodes/{session.sid}").status_code == 404


def test_a_stream_has_its_headers_and_starts_with_the_token(session):
    response = session.post("call", name="echo", input={"text": "x"})
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.headers["x-accel-buffering"] == "no"
    (first, token), (last, result) = events(response.text)
    assert (first, len(token), last) == ("task_id", 32, "end")
    assert list(json.loads(result)["output"]) == ["blocks", "metadata", "reward", "finished"]


@given(st.text(' \t\n\u00a0\u2028\u3000\x85é😀\\"a', min_size=1, max_size=9), st.integers(1, 3000))
def test_any_text_survives_slicing(piece, times):
    stream = sse.result(msgspec.json.encode({"text": piece * times})).decode()
    assert outcome(stream) == {"text": piece * times}
    assert max(len(line) for line in stream.split("\n")) < sse.SLICE + 20


def test_a_cut_stream_resumes_without_running_the_tool_again(session):
    token = session.call_and_hang_up("count", seconds=0.5)
    assert session.say("count", task_id=token) == "1"  # While it runs.
    assert session.say("count", task_id=token) == "1"  # From the trajectory.
    assert session.say("count") == "2"


def test_a_resume_token_counts_only_in_its_own_session(admin, workbench, session):
    token = session.call_and_hang_up("echo", text="mine")
    other = Session(admin, workbench).create()
    for attempt in (token, "f" * 32, "", "two\nlines"):
        assert other.call("count", task_id=attempt) == "unknown task_id"
    assert other.read()["steps"] == 0


def test_the_same_create_again_succeeds_and_another_does_not(admin, workbench):
    session = Session(admin, workbench)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(session.create, [1] * 4))
    assert session.say("count") == "1"
    assert session.create(1).say("count") == "2"
    assert session.post("create", split="train", index=2).status_code == 400


def test_a_refused_create_leaves_the_session_usable(admin, workbench):
    session = Session(admin, workbench)
    assert session.post("create", split="train", index=99).json()["code"] == "invalid_index"
    assert session.post("create", split="nope", index=0).json()["code"] == "invalid_split"
    assert session.post("create", split="train", index=0, env_name="nope").status_code == 404
    assert session.create().say("count") == "1"


def test_a_made_up_session_id_works_once(admin, workbench):
    session = Session(admin, workbench, sid="my own id").create()
    assert session.say("count") == "1"
    session.post("delete")
    assert session.post("create", split="train", index=0).json()["code"] == "session_exists"


def test_a_session_exists_from_create_to_delete(admin, workbench):
    session = Session(admin, workbench)
    assert session.post("ping").status_code == 404
    session.create().call("pay", reward="1", finished=True)
    assert session.post("ping").json() == {"status": "ok"}
    for _ in range(2):
        assert session.post("delete").json() == {"sid": session.sid}
    assert session.post("ping").status_code == session.get("prompt").status_code == 404
    assert session.post("call", name="count", input={}).status_code == 404


def test_deleting_a_session_during_its_setup_is_410_for_those_who_wait(admin, workbench):
    session = Session(admin, workbench)
    with ThreadPoolExecutor() as pool:
        creating = pool.submit(session.post, "create", task_spec={"setup_seconds": 1.5})
        eventually(lambda: session.post("ping").status_code == 200)
        session.post("delete")
    assert creating.result().status_code == 410
    eventually(lambda: session.read()["status"] == "abandoned")


def test_secrets_may_come_in_the_body(admin, workbench):
    session = Session(admin, workbench)
    session.post("create", split="train", index=0, secrets={"api_key": "b"})
    assert session.say("python", source="result = self.secrets['api_key']") == '"b"'


@pytest.mark.parametrize("header", ["%%%", base64.b64encode(b'{"A": "b"}').decode()])
def test_malformed_secrets_are_the_callers_error(admin, workbench, header):
    session = Session(admin, workbench)
    session.headers["X-Secrets"] = header
    assert session.post("create", split="train", index=0).json()["code"] == "bad_secrets"


@pytest.mark.parametrize(
    ("route", "body", "status", "named"),
    [
        ("call", b"{", 400, "not valid JSON"),
        ("call", b"\xff\xfe", 400, "not valid JSON"),
        ("create", b'{"task_spec": {"x": NaN}}', 400, "not valid JSON"),
        (
            "call",
            b'{"name": "echo", "input": {"a": %b}}' % (b"[" * 200 + b"]" * 200),
            400,
            "nested",
        ),
        ("call", b'{"name": "echo", "input": {"a": %b' % (b"[" * 100_000), 400, "nested"),
        ("call", b'{"name": "echo"}', 422, "input"),
        ("call", b'{"name": "echo", "input": []}', 422, "input"),
        ("call", b'{"name": "echo", "input": {}, "extra": 1}', 422, "extra"),
        ("call", b" " * 1_100_000, 413, "1,048,576 bytes"),
        ("create", b'{"split": "train"}', 422, "index"),
        ("create", b'{"task_spec": {}, "split": "train", "index": 0}', 422, "either"),
        ("task", b'{"split": "train", "index": 5}', 400, "5 tasks"),
        ("tasks", b'{"split": "tset"}', 400, "train, exam, broken"),
        ("endless/tasks", b'{"split": "train"}', 400, "by index"),
        ("endless/task_range", b'{"split": "train"}', 400, "10,000 at a time"),
        ("prompt", b"", 405, "GET"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_named_and_costs_no_step(session, route, body, status, named):
    response = session.user.http.post(f"/{route}", content=body, headers=session.headers)
    assert response.status_code == status
    assert named in response.json()["detail"]
    assert session.say("count") == "1"


@pytest.mark.parametrize(
    ("value", "seen"), [("NaN", "NaN"), ("-1e999", "-1e999"), ('"a\\ud83d"', "a?")]
)
def test_arguments_that_json_cannot_hold_still_reach_the_tool(session, value, seen):
    body = f'{{"name": "echo", "input": {{"text": {value}}}}}'
    response = session.user.http.post("/call", content=body, headers=session.headers)
    assert outcome(response.text)["output"]["blocks"][0]["text"] == seen


def test_a_refusal_after_the_end_can_be_resumed(session):
    session.call("pay", finished=True)
    token = session.call_and_hang_up("count")
    assert session.call("count", task_id=token)["reason"] == "episode_finished"


def test_a_body_of_unknown_length_is_capped_too(session):
    chunks = (b" " * 100_000 for _ in range(11))
    response = session.user.http.post("/call", content=chunks, headers=session.headers)
    assert response.status_code == 413


def test_a_session_route_needs_a_session_id(admin, workbench):
    assert admin.http.get(f"/{workbench}/prompt").json()["code"] == "no_session_id"


def test_the_last_step_allowed_tells_the_client_that_it_is_finished(session):
    endings = [session.call("count")["output"]["finished"] for _ in range(60)]
    assert endings == [False] * 59 + [True]
    assert session.read()["status"] == "truncated"
    assert session.call("count")["reason"] == "episode_finished"


def test_a_failed_reset_is_an_error_on_every_route(admin, workbench):
    session = Session(admin, workbench)
    assert session.post("create", split="broken", index=0).status_code == 500
    assert "ZeroDivisionError" in session.get("prompt").json()["detail"]
    assert "bad_reset" in session.call("count")
    assert session.read()["status"] == "failed"
