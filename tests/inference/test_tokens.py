import array
import asyncio
import base64
import json

import pytest
from aiohttp import web

from inference.calling import Caller
from inference.shapes import BadTokens, ContextFull, Generation, ModelFailed, NoTokens, Usage
from tests.scripted import refusal

PROMPT = [1, 4093, 198]
ROUTE = "/v1/completions"


def reply(**changes):
    choice = {
        "text": "Bye!",
        "token_ids": [3087, 17, 2],
        "prompt_token_ids": PROMPT,
        "logprobs": {"token_logprobs": [-1.5, 0, -0.25]},
        "finish_reason": "stop",
        "stop_reason": None,
        "routed_experts": None,
    }
    usage = {"prompt_tokens": 3, "completion_tokens": 3}
    return {"model": "step-7", "choices": [choice | changes], "usage": usage}


def answer(scripted, *replies):
    remaining = iter(replies)
    scripted.requests.clear()
    scripted.routes[ROUTE] = lambda body: next(remaining)


def ask(work):
    async def run():
        async with Caller() as caller:
            return await work(caller)

    return asyncio.run(run())


def generate(model, prompt=PROMPT, **settings):
    return ask(lambda caller: caller.generate(model, prompt, settings))


def test_ids_go_out_with_their_settings_and_come_back_with_their_logprobs(register, scripted):
    answer(scripted, refusal(503), reply(finish_reason="abort"), {"error": "Busy."}, reply())
    model = register(input_price=1, output_price=2)
    assert generate(model, array.array("I", PROMPT), seed=4, top_k=0) == Generation(
        [3087, 17, 2], [-1.5, 0, -0.25], "stop", None, [], [(0, "step-7")], None, Usage(3, 3, 9e-6)
    )
    asked = {"logprobs": 0, "return_token_ids": True, "return_weight_versions": True}
    sent = {"model": "m1", "prompt": PROMPT, "seed": 4, "top_k": 0} | asked
    assert scripted.requests == [sent] * 4


def test_versions_routing_and_alternatives_are_kept(register, scripted):
    spans = [(None, 0, 0), ("default", 0, 1), ("8", 1, 3), ("9", 3, 3)]
    likeliest = [{"Bye": -1.5, "Hi": float("-inf")}, {"!": 0}, {"": -0.25}]
    changes = {
        "weight_versions": [{"version": v, "start": start, "end": end} for v, start, end in spans],
        "routed_experts": base64.b64encode(b"\x93NUMPY").decode(),
        "logprobs": {"token_logprobs": [-1.5, 0, -0.25], "top_logprobs": likeliest},
    }
    answer(scripted, reply(**changes))
    generation = generate(register(), logprobs=1)
    assert generation.weight_versions == [(0, "step-7"), (1, "8")]
    assert generation.routing == b"\x93NUMPY"
    assert generation.alternatives == [{"Bye": -1.5, "Hi": -9999}, *likeliest[1:]]


def test_a_reply_that_is_no_exact_record_fails_at_once(register, scripted):
    def with_logprob(last):
        return reply(logprobs={"token_logprobs": [-1, -1, last]})

    model = register()
    for flawed, said in [
        (reply(token_ids=[5, 6]), "2 token ids and 3 log-probabilities"),
        (reply(logprobs=None), "3 token ids and 0 log-probabilities"),
        *((with_logprob(x), "not finite") for x in (None, float("nan"), float("-inf"), -9999.0)),
        (reply(prompt_token_ids=[1, 1, 4093, 198]), "other prompt ids"),
        (reply(prompt_token_ids=[14, 93, 198]), "other prompt ids"),
        (reply(prompt_token_ids=None) | {"usage": {"prompt_tokens": 2}}, "read 2 of 3"),
        (reply(token_ids=[5, -1, 2]), "cannot be read"),
        (reply(routed_experts="?"), "cannot be read"),
        (reply(weight_versions=[{"version": "8", "start": 1, "end": 3}]), "do not cover"),
        (reply() | {"choices": reply()["choices"] * 2}, "2 choices"),
    ]:
        answer(scripted, flawed)
        with pytest.raises(BadTokens, match=said):
            generate(model)
        assert len(scripted.requests) == 1


def test_text_alone_and_a_full_context_have_their_own_failures(register, scripted):
    too_long = refusal(400, "This model's maximum context length is 512 tokens.")
    answer(scripted, {"choices": [{"text": "Bye!", "finish_reason": "stop"}]}, too_long)
    model = register()
    with pytest.raises(NoTokens, match="return_token_ids") as raised:
        generate(model)
    assert raised.value.lasting
    with pytest.raises(ContextFull):
        generate(model)


def test_only_the_wish_for_weight_versions_is_ever_dropped(register, scripted):
    def refuse_unknown(body):
        unknown = sorted({"seed", "return_weight_versions"} & set(body))
        return refusal(400, f'Unknown name "{unknown[0]}".') if unknown else None

    async def chat_then_generate(caller):
        await caller.chat(model, {"messages": [], "seed": 1})
        assert (await caller.generate(model, PROMPT, {})).token_ids == [3087, 17, 2]
        await caller.generate(model, PROMPT, {"seed": 1})

    scripted.script = lambda body: refuse_unknown(body) or "Hello."
    scripted.routes[ROUTE] = lambda body: refuse_unknown(body) or reply()
    model = register()
    with pytest.raises(ModelFailed, match='Unknown name "seed"'):
        ask(chat_then_generate)


def test_a_key_is_hidden_in_words_and_left_alone_in_numbers(register, scripted):
    key = "1234567890123456"
    document = reply(logprobs={"token_logprobs": [float(f"-0.{key}")] * 3}) | {"model": key}
    answer(scripted, web.Response(text=json.dumps(document, separators=(",", ":"))))
    generation = generate(register(key=key))
    assert generation.logprobs == [-0.1234567890123456] * 3
    assert generation.weight_versions == [(0, "[key]")]


def test_an_adapter_has_the_context_of_its_parent(register, scripted):
    cards = [{"id": "base", "max_model_len": 512}, {"id": "tuned", "parent": "base"}, {"id": "x"}]
    scripted.routes["/v1/models"] = lambda body: {"data": cards}
    models = [register(served_as=name) for name in ("base", "tuned", "x", "absent")]
    found = ask(lambda caller: asyncio.gather(*map(caller.context, models)))
    assert found == [512, 512, None, None]


def test_weights_that_a_run_replaced_in_place_have_its_name_for_them_and_the_bases_context(
    register, scripted
):
    scripted.routes["/v1/models"] = lambda body: {"data": [{"id": "base", "max_model_len": 512}]}
    answer(scripted, reply() | {"model": "base"})
    model = register(served_as="step-3", in_training=True)
    assert generate(model).weight_versions == [(0, "step-3")]
    assert ask(lambda caller: caller.context(model)) == 512
