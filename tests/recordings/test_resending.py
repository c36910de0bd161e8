"""A reply that is stored and then lost, as when the hub is killed at that moment."""

import anthropic
import openai
import pytest

from tests.client.proxy import Proxy
from tests.recordings.recorded import WEATHER, calling, results, trained, user
from tests.recordings.vocabulary import encode

RESENT = {"X-Stainless-Retry-Count": "1"}


@pytest.fixture
def lossy(hub, recording, monkeypatch):
    """What a client needs to call the recording through a network that loses one reply."""
    for library in openai, anthropic:
        monkeypatch.setattr(library._base_client, "INITIAL_RETRY_DELAY", 0.001)
    with Proxy(hub) as proxy:
        proxy.fail("", ["reply"])
        address = recording.base_url.replace(hub.url, proxy.url)
        yield {"base_url": address, "api_key": recording.api_key, "max_retries": 1}


def test_openai_s_client_gets_the_reply_that_it_missed_and_goes_on(recording, model, lossy):
    model.says(calling("Oslo"), "Rain")
    with openai.OpenAI(**lossy) as agent:
        asked = {"model": "any", "messages": [user("Hi")], "tools": [WEATHER]}
        reply = agent.chat.completions.create(**asked).choices[0].message.to_dict()
    recording.chat(user("Hi"), reply, *results(reply, "Wet"), tools=[WEATHER])
    (sequence,) = recording.sequences()
    assert trained(sequence) == f"{calling('Oslo')}<|im_end|>Rain<|im_end|>"


def test_so_does_anthropic_s(recording, model, lossy):
    model.says("One", "Two")
    with anthropic.Anthropic(**lossy) as agent:
        reply = agent.messages.create(model="any", max_tokens=9, messages=[user("Hi")])
    assert (reply.content[0].text, recording.read()["calls"]) == ("One", 1)


def test_every_choice_comes_again_without_its_stop_token(recording, model, lossy):
    stop = encode("!")
    model.says(encode("One") + stop, encode("Two") + stop)
    model.tamper = lambda choice: choice.update(finish_reason="stop", stop_reason=stop[0])
    with openai.OpenAI(**lossy) as agent:
        reply = agent.chat.completions.create(model="any", messages=[user("Hi")], n=2, seed=3)
    assert sorted(choice.message.content for choice in reply.choices) == ["One", "Two"]
    assert recording.read()["calls"] == 2


def test_a_call_that_was_never_stored_is_sampled(recording, model):
    def resent(*messages, **more):
        asked = {"model": "any", "messages": messages, "extra_headers": RESENT, **more}
        return agent.chat.completions.create(**asked).choices[0].message.content

    model.says(*"ABCDE")
    with recording.openai() as agent:
        assert resent(user("Hi")) == resent(user("Hi")) == "A"
        assert resent(user("Hi"), {"role": "assistant", "content": "A"}, user("More")) == "B"
        assert resent(user("Hi")) == "C"  # The agent has gone on from A, so it got that.
        assert resent(user("Hi"), temperature=0.5) == "D"
        assert resent(user("Ho"), temperature=0.5) == "E"
