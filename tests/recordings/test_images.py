"""Images through the proxy, to a scripted model that answers as vLLM's route for them does."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from tokenizers import Tokenizer

from recordings import drafting, storing
from recordings.tokenizing.rendering import Renderer
from recordings.tokenizing.templates import ChatTokenizer
from recordings.tree import ID, Sent, Shown, Tree
from recordings.wires import chat
from tests.recordings import stored
from tests.recordings.recorded import WEATHER, calling, results, trained, user
from tests.recordings.vision import (
    CAT,
    DOG,
    MARK,
    ROUTE,
    WIDE,
    VisionModel,
    linked,
    listed,
    parts,
    sha256,
    shows,
)
from tests.recordings.vocabulary import END, TOKENIZER, encode, letter_by_letter, spell
from tests.scripted import refusal


@pytest.fixture
def vision(model):
    return VisionModel(model)


@pytest.fixture
def recording(record, vision):
    return record("vision")


def files(hub, recording):
    return sorted(
        path.name for path in hub.data.glob(f"*/recordings/{recording.id.replace('-', '')}/*")
    )


def test_a_conversation_with_images_is_one_sequence_of_what_the_engine_read(
    hub, recording, model, vision
):
    spelt_out = [*letter_by_letter("hello"), END]
    model.says("the city", spelt_out, calling("Oslo", "Rome"), "in Oslo")
    talk = [user("hello")]
    talk += [recording.chat(*talk, tools=[WEATHER]), shows("Which?", CAT, WIDE)]
    talk += [recording.chat(*talk, tools=[WEATHER]), user("And the weather?")]
    talk += [reply := recording.chat(*talk, tools=[WEATHER])]
    talk += results(reply, parts("Rain:", DOG), parts(CAT))
    with recording.openai() as client:
        answer = client.chat.completions.create(model="any", messages=talk, tools=[WEATHER])

    (sequence,), last = recording.sequences(), vision.exchanges[-1]
    ids, exchanges = sequence["token_ids"], model.exchanges + vision.exchanges
    assert ids == last.prompt + last.ids
    assert answer.usage.prompt_tokens == len(last.prompt)
    for exchange, call in zip(exchanges, sequence["calls"], strict=True):
        assert ids[: call["end"]] == exchange.prompt + exchange.ids
        assert sequence["logprobs"][call["start"] : call["end"]] == exchange.logprobs
    assert trained(sequence) == "".join(spell(exchange.ids) for exchange in exchanges)
    assert "<tool_response>\nRain:[<|endoftext|>]\n</tool_response>" in spell(
        last.body["token_ids"]
    )

    shown = [CAT, WIDE, DOG, CAT]
    assert listed(sequence) == list(map(sha256, shown))
    for image, content in zip(sequence["images"], shown, strict=True):
        assert ids[image["start"] : image["end"]] == [MARK] * len(content)
        assert (
            recording.user.http.get(f"{recording.path}/images/{image['sha256']}").content == content
        )
    assert files(hub, recording) == sorted(map(sha256, {*shown}))
    assert recording.read()["stored_tokens"] == len(ids)


def test_another_image_with_the_same_ids_never_joins_a_sequence(recording, vision):
    reply = recording.chat(shows("What is it?", CAT))
    recording.chat(shows("What is it?", DOG), reply, user("Sure?"))
    recording.chat(shows("What is it?", CAT), reply, user("Sure?"))

    cat, dog = recording.sequences()
    assert cat["token_ids"] == dog["token_ids"]
    assert (listed(cat), listed(dog)) == ([sha256(CAT)], [sha256(DOG)])
    assert [[call["number"] for call in each["calls"]] for each in (cat, dog)] == [[0, 2], [1]]
    assert dog["fork"]["at"] == dog["images"][0]["start"]


def test_an_agent_that_drops_old_screenshots_forks_and_each_sequence_lists_its_own(recording):
    talk = [shows(CAT)]
    talk += [recording.chat(*talk), shows(WIDE)]
    talk += [recording.chat(*talk), shows(DOG)]
    talk[2] = user("(removed)")
    recording.chat(*talk)

    first, second = recording.sequences()
    assert listed(first) == [sha256(CAT), sha256(WIDE)]
    assert listed(second) == [sha256(CAT), sha256(DOG)]
    assert second["fork"]["reason"] == "edit"


def test_an_engine_that_changes_the_history_as_it_expands_gives_a_fork(recording, vision):
    """Gemma 3's processor merges line ends."""
    talk = [shows(CAT)]
    talk += [recording.chat(*talk), shows(DOG)]
    vision.tamper = lambda reply: reply["prompt_token_ids"].__setitem__(1, END)
    recording.chat(*talk)

    sequences = recording.sequences()
    assert [each["token_ids"] for each in sequences] == [e.prompt + e.ids for e in vision.exchanges]
    assert sequences[1]["fork"]["reason"] == "rewritten"


def test_a_placeholder_that_the_model_sampled_gets_no_image(recording, model, vision):
    model.says([*encode("hello"), MARK, END], "the city")
    talk = [user("hello")]
    recording.chat(*talk, recording.chat(*talk), shows(CAT))

    assert vision.exchanges[0].body["token_ids"].count(MARK) == 1
    assert recording.sequences()[1]["fork"]["reason"] == "rewritten"


def test_another_gateway_and_an_export_read_what_was_stored(team):
    made = stored.recording(team.writer, turns=[([1], [2])])
    node = stored.node(storing.load(made).nodes, [3, MARK, MARK, 4], [5])
    image, sent = Shown(sha256(CAT), 3, 5), Sent(2, np.array([3, MARK, 4], ID))
    storing.append(made.id, dataclasses.replace(node, shown=(image,), sent=sent))

    assert storing.load(made).nodes[1].unexpanded().tolist() == [1, 2, 3, MARK, 4, 5]
    assert stored.export(team.writer, "parquet")[0][0]["images"] == [image._asdict()]


def test_calls_at_once_store_an_image_once(hub, recording):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: recording.chat(shows(str(at), CAT), n=2), range(4)))

    assert [listed(each) for each in recording.sequences()] == [[sha256(CAT)]] * 8
    assert files(hub, recording) == [sha256(CAT)]


def test_settings_and_alternatives_take_the_routes_form(recording, model, vision):
    model.says(encode("hello!"))
    schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    asked = {"response_format": schema, "stop_token_ids": encode("!"), "temperature": 0.5}
    reply = recording.post(shows(CAT), logprobs=True, top_logprobs=1, **asked).json()

    sent, (choice,) = vision.exchanges[0].body["sampling_params"], reply["choices"]
    assert (sent["structured_outputs"], sent["temperature"]) == ({"json": {"type": "object"}}, 0.5)
    assert choice["message"]["content"] == "hello"
    assert choice["logprobs"]["content"][0]["top_logprobs"][0]["token"] == "hello"


def test_an_image_is_seen_with_its_recording_and_goes_with_it(hub, recording, record, outsider):
    recording.chat(shows(WIDE))
    path, http = f"{recording.path}/images/{sha256(WIDE)}", recording.user.http

    assert http.get(path).headers["content-type"] == "image/jpeg"
    assert outsider.http.get(path).status_code == 404
    assert http.get(f"{record('vision').path}/images/{sha256(WIDE)}").status_code == 404
    assert files(hub, recording) == [sha256(WIDE)]
    assert http.delete(recording.path).status_code == 204
    assert (http.get(path).status_code, files(hub, recording)) == (404, [])


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (user([linked("https://example.invalid/cat.png")]), "fetches none"),
        (user([{"type": "image_url"}]), "no data URL"),
        (user([linked("data:image/png;base64,é")]), "not valid base64"),
        (shows(b"<svg onload='1'/>"), "no known format"),
        (shows("<|endoftext|>", CAT), "holds such a token"),
        (shows(CAT) | {"role": "assistant"}, "the assistant's"),
        (user([{"type": "input_audio"}]), "'input_audio'"),
    ],
)
def test_what_cannot_be_shown_is_refused(recording, vision, message, said):
    response = recording.post(message)

    assert (response.status_code, vision.exchanges) == (400, [])
    assert said in response.json()["error"]["message"]


@pytest.mark.parametrize("lacking", ["template", "route", "vision", "field"])
def test_a_model_that_takes_no_images_refuses_the_call(hub, record, model, vision, lacking):
    recording = record("plain" if lacking == "template" else "vision")
    if lacking == "route":
        del model.scripted.routes[ROUTE]
    if lacking == "vision":
        model.scripted.routes[ROUTE] = lambda body: refusal(400, "small is not a multimodal model")
    vision.tamper = lambda reply: reply.pop("mm_placeholders")

    response = recording.post(shows("What is it?", CAT))

    assert (response.status_code, response.json()["error"]["code"]) == (400, "images_unsupported")
    assert (model.exchanges, recording.read()["calls"], files(hub, recording)) == ([], 0, [])


@pytest.mark.parametrize(
    ("tamper", "said"),
    [
        (lambda reply: reply["mm_placeholders"]["image"].pop(), "read 1 of 2 images"),
        (lambda reply: reply["mm_placeholders"]["image"].reverse(), "out of order"),
        (lambda reply: reply["mm_placeholders"]["image"][1].update(length=999), "outside"),
        (lambda reply: reply["choices"][0]["logprobs"]["content"].pop(), "log-probabilities"),
        (lambda reply: reply.update(usage={"prompt_tokens": 3}), "read 3 of"),
    ],
)
def test_a_reply_that_is_no_exact_record_is_a_fault(recording, vision, tamper, said):
    vision.tamper = tamper

    assert recording.post(shows(CAT, DOG)).status_code == 502
    assert said in recording.read()["last_fault"]
    assert recording.sequences() == []


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("qwen2_5_vl", ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>"]),
        ("qwen3_vl", ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>"]),
        ("qwen3_5_think", ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>"]),
        ("gemma3", ["<start_of_image>"]),
        ("idefics3", ["<image>"]),
        ("smolvlm", ["<image>"]),
        ("llava_next", ["<image>"]),
    ],
)
def test_real_templates_mark_the_images_of_a_user_and_of_a_tool(public_templates, name, mark):
    vocabulary = Tokenizer.from_str(TOKENIZER.to_str())
    vocabulary.add_special_tokens(mark)
    template = (public_templates / f"{name}.jinja").read_text()
    renderer = Renderer(ChatTokenizer(vocabulary.to_str().encode(), template, {}))
    call = {"id": "1", "function": {"name": "weather"}}
    called = {"role": "assistant", "content": "", "tool_calls": [call]}
    talk = [shows("Which?", CAT), called, *results(called, parts("Rain:", DOG))]
    ask = chat.read(msgspec.json.encode({"messages": talk, "tools": [WEATHER]}))

    text = renderer.prompter.spell(*drafting.draft(renderer, Tree(), ask, reuse=True).prompt.ids)

    assert text.count("".join(mark)) == 2
    assert "Which?" in text and "Rain:" + "".join(mark) in text
