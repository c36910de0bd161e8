import asyncio
import socket
import ssl
import time

import pytest
import trustme
from aiohttp import web

from inference import hosted, sending
from inference.calling import Caller
from inference.shapes import ContextFull, ModelFailed, Usage
from tests.scripted import ScriptedModel, calls, refusal

HELLO = {"messages": [{"role": "user", "content": "Hello."}]}
KEY = "sk-0123456789abcdefghij"


def chat(model, *requests):
    """The last completion."""

    async def run():
        async with Caller() as caller:
            return [await caller.chat(model, request) for request in requests or [HELLO]][-1]

    return asyncio.run(run())


def failure(model):
    with pytest.raises(ModelFailed) as raised:
        chat(model)
    return raised.value


def in_turn(*turns):
    remaining = iter(turns)
    return lambda body: next(remaining)


def test_a_call_carries_the_key_and_the_id_and_comes_back_with_its_cost(register, scripted):
    scripted.script = lambda body: calls(("add", {"a": 1}), text="Adding.")
    model = register(key=KEY, served_as="org/big", api="tokens", input_price=2, output_price=10)
    answer = chat(model, HELLO | {"model": "other", "stream": True})
    assert scripted.requests == [HELLO | {"model": "org/big"}]
    assert scripted.keys == [KEY]
    assert (answer.text, answer.finish_reason) == ("Adding.", "tool_calls")
    assert [(call.name, call.arguments) for call in answer.calls] == [("add", '{"a": 1}')]
    read, written = (answer.document["usage"][f"{n}_tokens"] for n in ("prompt", "completion"))
    assert answer.usage == Usage(read, written, (2 * read + 10 * written) / 1e6)


def test_passing_failures_are_retried_and_only_so_often(register, scripted):
    broken = web.Response(text="<html>Wait.</html>"), web.json_response({"choices": []})
    scripted.script = in_turn(refusal(503), refusal(429), *broken, "At last.")
    assert chat(register(retries=4)).text == "At last."

    scripted.requests.clear()
    scripted.script = lambda body: refusal(500, "Out of memory.")
    failed = failure(register(retries=2))
    assert str(failed) == "m2 answered 500: Out of memory. It was tried 3 times."
    assert (len(scripted.requests), failed.lasting, failed.kind) == (3, False, "exception")


def test_what_would_fail_again_is_not_retried(register, scripted):
    model = register()
    too_long = refusal(400, "This model's maximum context length is 8192 tokens.")
    scripted.script = in_turn(refusal(401), refusal(400), too_long, refusal(429, Retry_After=3600))
    wrong_key, bad_request, full, busy = (failure(model) for _ in range(4))
    assert len(scripted.requests) == 4
    assert wrong_key.lasting and "Check the model's key." in str(wrong_key)
    assert not bad_request.lasting and not isinstance(bad_request, ContextFull)
    assert isinstance(full, ContextFull)
    assert busy.lasting and "a wait of 3,600 s" in str(busy)

    scripted.script = lambda body: {"content": None, "finish_reason": "content_filter"}
    filtered = failure(model)
    assert len(scripted.requests) == 5
    assert not filtered.lasting and "content filter" in filtered.gist


def test_retry_after_holds_back_the_retry_and_the_calls_behind_it(register, scripted):
    arrivals = []

    def script(body):
        arrivals.append(time.monotonic())
        return refusal(429, Retry_After=0.3) if len(arrivals) == 1 else "Now."

    async def run():
        async with Caller() as caller:
            await asyncio.gather(*(caller.chat(model, HELLO) for _ in range(3)))

    scripted.script, model = script, register(concurrency=1)
    asyncio.run(run())
    assert len(arrivals) == 4
    assert arrivals[1] - arrivals[0] >= 0.3  # A busy machine can only lengthen it.


def test_silence_is_a_timeout_and_a_closed_port_is_not(register, scripted):
    scripted.script = lambda body: asyncio.Event().wait()
    silent = failure(register(timeout=0.1, retries=1))
    assert (silent.kind, silent.lasting) == ("timeout", False)
    assert str(silent) == "m1 did not answer in 0.1 s. It was tried 2 times."
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        absent = failure(register(f"http://127.0.0.1:{closed.getsockname()[1]}/v1", retries=0))
    assert (absent.kind, absent.lasting) == ("exception", False)
    assert "could not be reached: Connection refused" in str(absent)


def test_an_untrusted_certificate_is_refused(register):
    async def run():
        server = await asyncio.start_server(lambda *streams: None, sock=listener, ssl=context)
        async with server, Caller() as caller:
            await caller.chat(model, HELLO)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    listener = socket.create_server(("127.0.0.1", 0))
    model = register(f"https://127.0.0.1:{listener.getsockname()[1]}/v1", timeout=30, retries=0)
    with pytest.raises(ModelFailed, match="certificate that the hub does not trust") as raised:
        asyncio.run(run())
    assert raised.value.lasting


def test_a_reply_that_is_too_large_is_dropped(register, scripted, monkeypatch):
    monkeypatch.setattr(sending, "MOST_BYTES", 2**20)
    scripted.script = lambda body: "x" * 2**20
    assert "over 1 MB" in str(failure(register()))
    assert len(scripted.requests) == 1


def test_a_key_that_the_endpoint_repeats_goes_no_further(register, scripted, caplog):
    caplog.set_level("DEBUG")
    scripted.script = in_turn(
        f"Your key is {KEY}.", refusal(401, f"{KEY} is wrong."), refusal(401, "hunter2 is wrong.")
    )
    model = register(key=KEY)
    answer = chat(model)
    assert answer.text == "Your key is [key]." and KEY not in str(answer.document)
    for failed in failure(model), failure(register(key="hunter2")):
        assert "[key] is wrong." in str(failed)
    assert KEY not in caplog.text


def test_a_key_opens_under_an_old_secret_key_and_is_never_left_out(register, scripted, settings):
    model, old = register(key=KEY), settings.SECRET_KEY
    settings.SECRET_KEY = "another" * 10
    failed = failure(model)
    assert failed.lasting and "ROLLYARD_SECRET_KEY" in str(failed)
    settings.SECRET_KEY_FALLBACKS = [old]
    chat(model)
    assert scripted.keys == [KEY]


def test_an_endpoint_is_spoken_to_in_its_own_words(register, scripted):
    def script(body):
        if "max_tokens" in body:
            return refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return refusal(400, 'Unknown name "seed".') if "seed" in body else "Better."

    scripted.script, request = script, HELLO | {"max_tokens": 5, "seed": 1}
    assert chat(register(retries=0), request, request).text == "Better."
    assert scripted.requests[2:] == [HELLO | {"model": "m1", "max_completion_tokens": 5}] * 2


def test_neither_a_redirect_nor_a_proxy_takes_a_call_elsewhere(register, scripted, monkeypatch):
    with ScriptedModel() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        scripted.script = lambda body: refusal(307, Location=f"{other.url}/chat/completions")
        failed = failure(register())
    assert failed.lasting and "no redirect" in str(failed)
    assert (len(scripted.requests), other.requests) == (1, [])


def test_an_address_is_checked_when_the_socket_opens(register, scripted, settings, monkeypatch):
    """Each URL leads to the scripted model, and was registered while that was allowed."""
    resolve = socket.getaddrinfo

    def resolve_here(host, *arguments, **options):
        return resolve("127.0.0.1" if host == "model.test" else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_here)
    hosts = "127.0.0.1", "model.test", "[::ffff:127.0.0.1]"
    models = [register(scripted.url.replace("127.0.0.1", host)) for host in hosts]
    assert chat(models[1]).text == "Hello."
    settings.MODEL_NETWORKS = []
    for failed in map(failure, models):
        assert failed.lasting and "ROLLYARD_MODEL_NETWORKS" in str(failed)
    assert len(scripted.requests) == 1


def test_the_key_of_a_hosted_engine_lets_the_hub_call_its_url_and_no_other(
    register, scripted, settings
):
    key = hosted.new_key(scripted.url)
    own = register(key=key)
    forged = register(key=key.replace(hosted.PREFIX, f"{hosted.PREFIX}0"))
    moved = register(f"{scripted.url}/other", key=key)
    settings.MODEL_NETWORKS = []
    assert chat(own).text == "Hello."
    for model in forged, moved:
        assert "ROLLYARD_MODEL_NETWORKS" in str(failure(model))
    assert scripted.keys == [key]
