"""The Messages API through the proxy, with Anthropic's own client."""

import base64

import anthropic
import pytest

from tests.recordings import recorded
from tests.recordings.recorded import CONTEXT, calling, trained, user
from tests.recordings.vision import CAT, DOG, VisionModel, listed, sha256
from tests.recordings.vocabulary import END, encode, letter_by_letter, spell
from tests.scripted import refusal

FUNCTION = recorded.WEATHER["function"]
WEATHER = {"name": "weather", "description": "Today's.", "input_schema": FUNCTION["parameters"]}
THINKING = {"type": "enabled", "budget_tokens": 1024}
CACHED = {"cache_control": {"type": "ephemeral"}}
PDF = {"type": "document", "source": {"type": "url", "url": "http://127.0.0.1/a.pdf"}}
USE = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}}

both_ways = pytest.mark.parametrize("stream", [False, True])


def connect(recording, key=None):
    return anthropic.Anthropic(base_url=recording.base_url, api_key=key or recording.api_key)


@pytest.fixture
def client(recording):
    with connect(recording) as opened:
        yield opened


def ask(client, *messages, stream=False, **options):
    given = {"model": "claude-of-the-agent", "max_tokens": 1000, "messages": messages} | options
    if not stream:
        return client.messages.create(**given)
    with client.messages.stream(**given) as events:
        return events.get_final_message()


def text(words, **more):
    return {"type": "text", "text": words, **more}


def assistant(content):
    return {"role": "assistant", "content": content}


def result(call, content, **more):
    return {"type": "tool_result", "tool_use_id": call.id, "content": content, **more}


def only_sequence(recording, model):
    """Its text. It has to be the last call's ids, with all that was sampled under the mask."""
    (sequence,), last = recording.sequences(), model.exchanges[-1]
    assert sequence["token_ids"] == last.prompt + last.ids
    assert trained(sequence) == spell([token for each in model.exchanges for token in each.ids])
    return spell(sequence["token_ids"])


@both_ways
def test_an_agent_thinks_calls_tools_and_leaves_one_sequence(client, recording, model, stream):
    sampled = letter_by_letter("the weather") + encode(calling("Oslo", "東京"))
    model.says([*encode("<think>Both.</think>"), *sampled, END], "It is sunny 🙂")
    options = {"tools": [WEATHER], "thinking": THINKING, "system": "Be brief.", "stream": stream}

    first = ask(client, user("Well?"), **options)
    thought, said, oslo, tokyo = first.content
    answers = [result(tokyo, [text("No"), text("such")], is_error=True), result(oslo, "Sun")]
    history = user("Well?"), assistant(first.content), user([*answers, text("Hurry")])
    second = ask(client, *history, **options)

    assert (thought.thinking, said.text) == ("Both.", "the weather") and thought.signature
    assert (oslo.name, oslo.input, tokyo.input) == ("weather", {"city": "Oslo"}, {"city": "東京"})
    assert (first.stop_reason, second.stop_reason) == ("tool_use", "end_turn")
    assert [block.text for block in second.content] == ["It is sunny 🙂"]
    assert second.model == "claude-of-the-agent" and second.id != first.id
    last = model.exchanges[-1]
    assert second.usage.input_tokens == len(last.prompt)
    assert second.usage.output_tokens == len(last.ids)
    assert (
        "<result>Sun</result>\n<result>Error:\nNo\nsuch</result><|im_end|>\n"
        "<|im_start|>user\nHurry<|im_end|>\n"
    ) in only_sequence(recording, model)


def test_both_apis_give_the_model_the_same_prompt(client, recording, model):
    ask(client, user([text("Hi")]), system=[text("Be brief.")], tools=[WEATHER])
    recording.chat({"role": "system", "content": "Be brief."}, user("Hi"), tools=[recorded.WEATHER])
    assert model.exchanges[0].prompt == model.exchanges[1].prompt


def test_what_claude_code_changes_between_requests_is_no_fork(client, recording, model):
    model.says('<tool_call>{"name": "weather", "arguments": {"days": 2.0}}</tool_call>', "Sun")

    def send(hash, *messages):
        billing = text(f"x-anthropic-billing-header: cc_version=2.1; cch={hash};")
        return ask(
            client.beta,
            *messages,
            stream=True,
            max_tokens=32_000,
            system=[billing, text("You write code.", **CACHED)],
            tools=[WEATHER | CACHED],
            thinking={"type": "adaptive"},
            output_config={"effort": "high"},
            context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
            metadata={"user_id": hash},
            betas=["context-management-2025-06-27"],
        )

    (call,) = send("1a", user([text("Hi", **CACHED)])).content
    again = {"type": "tool_use", "id": call.id, "name": call.name, "input": {"days": 2}}
    reminder = {"role": "system", "content": "Mind the time."}
    send("2b", user("Hi"), assistant([again]), user([result(call, "7", **CACHED)]), reminder)

    whole = only_sequence(recording, model)
    assert "system\nYou write code.<|im_end|>" in whole and "user\nMind the time." in whole


@both_ways
@pytest.mark.parametrize("arguments", ['{"city": Oslo}', "[1]", '{"INVALID_JSON": "x"}'])
def test_malformed_arguments_go_there_and_back(client, recording, model, stream, arguments):
    model.says(f'<tool_call>{{"name": "weather", "arguments": {arguments}}}</tool_call>', "Oh")
    (call,) = ask(client, user("Hi"), tools=[WEATHER], stream=stream).content
    answer = user([result(call, "Error: what?", is_error=True)])
    ask(client, user("Hi"), assistant([call]), answer, tools=[WEATHER])

    assert call.input == {"INVALID_JSON": arguments}
    assert "<result>Error: what?</result>" in only_sequence(recording, model)


@pytest.mark.parametrize(
    ("written", "sent_back"),
    [(" \n", None), ("", None), ("\n", []), ("", "(no content)"), ("<think>Hm</think>", None)],
)
def test_a_reply_that_says_nothing_is_no_fork(client, recording, model, written, sent_back):
    model.says(written, "Sorry")
    (block,) = ask(client, user("Hi"), stream=True).content
    ask(client, user("Hi"), assistant([block] if sent_back is None else sent_back), user("Well?"))

    assert not block.text.strip()
    assert f"assistant\n{written}<|im_end|>" in only_sequence(recording, model)


@pytest.mark.parametrize(
    ("options", "thinks"),
    [
        ({}, False),
        ({"thinking": {"type": "disabled"}}, False),
        ({"thinking": THINKING | {"display": "omitted"}}, True),
    ],
)
def test_thinking_is_off_and_unseen_unless_it_is_asked_for(record, model, options, thinks):
    model.says("<think>Hm</think>Yes", "No")
    with connect(recording := record("qwen3")) as client:
        (block,) = ask(client, user("Hi"), **options).content
        ask(client, user("Hi"), assistant([block]), user("Sure?"), **options)

    assert block.text == "Yes"
    assert spell(model.exchanges[0].prompt).endswith("assistant\n" if thinks else "</think>\n\n")
    assert "<think>Hm</think>Yes" in only_sequence(recording, model)


def test_thinking_that_comes_back_changed_is_an_edit(client, recording, model):
    model.says("<think>Hm</think>Yes", "No")
    thought, said = ask(client, user("Hi"), thinking=THINKING).content
    changed = assistant([thought.to_dict() | {"thinking": "Aha"}, said])
    ask(client, user("Hi"), changed, user("Sure?"), thinking=THINKING)

    assert "<think>Aha</think>Yes" in spell(model.exchanges[1].prompt)
    assert recording.sequences()[1]["fork"]["reason"] == "edit"


@both_ways
def test_a_prefill_is_in_the_prompt_and_one_with_its_reply(client, recording, model, stream):
    model.says("lo.", "Bye")
    prefill = assistant("It is Os")
    reply = ask(client, user("Where?"), prefill, stream=stream)
    ask(client, user("Where?"), prefill, assistant(reply.content), user("Thanks"))

    assert reply.content[0].text == "lo."
    assert "assistant\nIt is Oslo.<|im_end|>" in only_sequence(recording, model)


@pytest.mark.parametrize(
    ("choice", "written", "given"),
    [
        ({"type": "any"}, ' "weather", "arguments": {}}', ["tool_use"]),
        ({"type": "tool", "name": "weather"}, " {}}", ["tool_use"]),
        ({"type": "auto"}, calling("Oslo", "Rome"), ["tool_use", "tool_use"]),
        ({"type": "auto", "disable_parallel_tool_use": True}, calling("A", "B"), ["tool_use"]),
        ({"type": "none"}, calling("Oslo"), ["text"]),
    ],
)
def test_each_tool_choice_holds(client, model, choice, written, given):
    model.says(written)
    reply = ask(client, user("Hi"), tools=[WEATHER], tool_choice=choice)
    assert [block.type for block in reply.content] == given


@both_ways
def test_it_says_why_it_stopped(client, model, stream):
    model.says("hello in Oslo", encode("hello STOP"))
    cut = ask(client, user("Hi"), max_tokens=1, stream=stream)
    model.tamper = lambda choice: choice.update(finish_reason="stop", stop_reason="STOP")
    stopped = ask(client, user("Hi"), stop_sequences=["END", "STOP"], stream=stream)

    assert (cut.content[0].text, cut.stop_reason, cut.stop_sequence) == (
        "hello",
        "max_tokens",
        None,
    )
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", "STOP")
    assert stopped.content[0].text == "hello "


def test_sampling_examples_and_a_schema_reach_the_engine(client, model):
    sampling, schema = {"temperature": 0.5, "top_p": 0.9, "top_k": 7}, {"type": "object"}
    tool = WEATHER | {"input_examples": [{"city": "Bergen"}]}
    output = {"format": {"type": "json_schema", "schema": schema}}
    ask(client, user("Hi"), tools=[tool], output_config=output, extra_body=sampling)

    (exchange,) = model.exchanges
    assert sampling.items() <= exchange.body.items() and "Bergen" in spell(exchange.prompt)
    assert exchange.body["response_format"]["json_schema"]["schema"] == schema


def test_counting_gives_the_next_prompts_length_and_records_nothing(client, recording, model):
    model.says([*letter_by_letter("hello"), END], "Bye")
    history = user("Hi"), assistant(ask(client, user("Hi")).content), user("Again")
    counted = client.messages.count_tokens(model="any", messages=history)
    assert recording.read()["calls"] == len(model.exchanges) == 1
    assert counted.input_tokens == ask(client, *history).usage.input_tokens


def test_the_one_model_is_listed_and_answers_to_any_name(client, recording):
    (listed,) = client.models.list()
    assert listed.id == listed.display_name == recording.model.split("/")[1]
    assert client.models.retrieve("claude-of-the-agent").created_at == listed.created_at


def test_images_of_a_user_and_of_a_tool_are_kept_in_order(record, model):
    def image(content):
        source = {"media_type": "image/png", "data": base64.b64encode(content).decode()}
        return {"type": "image", "source": {"type": "base64"} | source}

    vision, recording = VisionModel(model), record("vision")
    model.says(calling("Oslo"), "Rain")
    question = user([image(CAT), text("Where?")])
    with connect(recording) as client:
        (call,) = ask(client, question, tools=[WEATHER]).content
        answer = user([result(call, [text("So:"), image(DOG)]), text("Hurry")])
        ask(client, question, assistant([call]), answer, tools=[WEATHER])

    assert "Hurry" in only_sequence(recording, vision)
    assert listed(recording.sequences()[0]) == [sha256(CAT), sha256(DOG)]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"messages": [user([text("Read"), PDF])]}, r"messages\[0\].content\[1\].*document"),
        (
            {"messages": [user([{"type": "tool_result", "tool_use_id": "a", "content": [PDF]}])]},
            "document",
        ),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search_20250305"),
        ({"mcp_servers": [{"type": "url", "name": "a", "url": "http://127.0.0.1"}]}, "mcp_servers"),
        ({"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}, "clear_tool"),
        ({"messages": [user([USE])]}, "tool_use"),
        ({"messages": [user("Hi"), assistant([USE])]}, "text alone"),
        ({"tools": [WEATHER], "tool_choice": {"type": "tool", "name": "other"}}, "tool_choice"),
        ({"messages": []}, "messages"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"messages": [user("x" * CONTEXT)]}, "prompt is too long"),
    ],
)
def test_what_cannot_be_honoured_is_named_and_reaches_no_engine(client, model, options, named):
    with pytest.raises(anthropic.BadRequestError) as caught:
        ask(client.beta, user("Hi"), **options)
    assert caught.value.body["error"]["type"] == "invalid_request_error" and not model.exchanges
    assert caught.match(named)


def test_other_errors_have_anthropics_shape(client, recording, model, scripted):
    model.script = lambda body: refusal(500, "Out of memory.")
    with pytest.raises(anthropic.InternalServerError, match="Out of memory") as failed:
        ask(client, user("Hi"), stream=True)
    with connect(recording, "wrong") as stranger, pytest.raises(anthropic.APIStatusError) as denied:
        stranger.models.list()
    with pytest.raises(anthropic.NotFoundError) as missing:
        client.messages.batches.list()

    bodies = [each.value.body for each in (failed, denied, missing)]
    assert {body["type"] for body in bodies} == {"error"}
    kinds = [body["error"]["type"] for body in bodies]
    assert kinds == ["api_error", "authentication_error", "not_found_error"]
    assert recording.read()["faults"] == 1  # The client did not ask again.
