"""JSON that is nearly too deep for Python parses in one place, and overflows in the next."""

import pytest

from tests.recordings.recorded import WEATHER, results, user

DEPTHS = 200, *range(960, 1000, 3)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.fixture(autouse=True)
def long_context(model):
    model.scripted.routes["/v1/models"] = lambda _: {
        "data": [{"id": "small", "max_model_len": 10**5}]
    }


def test_a_sampled_call_that_is_too_deep_is_malformed(recording, model):
    for depth in DEPTHS:
        call = f'<tool_call>{{"name": "weather", "arguments": {nested(depth)}}}</tool_call>'
        model.says(call, "Sorry", call)
        reply = recording.chat(user(f"{depth}"), tools=[WEATHER])
        assert reply["tool_calls"][0]["function"]["arguments"] == nested(depth)
        recording.chat(user(f"{depth}"), reply, *results(reply, "No."), tools=[WEATHER])

        tools = [{"name": "weather", "input_schema": {}}]
        answer = recording.post(user("Hi"), route="messages", tools=tools)
        assert answer.json()["content"][0]["input"] == {"INVALID_JSON": nested(depth)}


def test_a_request_that_is_too_deep_is_refused(recording):
    url, key = f"{recording.base_url}/chat/completions", {"X-API-Key": recording.api_key}
    for depth in DEPTHS:
        tool = f'{{"type": "function", "function": {{"name": "a", "parameters": {nested(depth)}}}}}'
        body = f'{{"messages": [{{"role": "user", "content": "Hi"}}], "tools": [{tool}]}}'
        assert recording.user.http.post(url, content=body, headers=key).status_code == 400
