"""Whatever an agent does, its sequences are what the engine received and produced."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.recordings import vocabulary
from tests.recordings.recorded import WEATHER, calling, results, user
from tests.recordings.vocabulary import END, SIZE, encode, letter_by_letter

AWKWARD = *vocabulary.CONTROLS, *vocabulary.MARKERS, "<|im_start|>assistant\n", "\n\n", " ", "\0"
texts = st.lists(
    st.sampled_from([*vocabulary.WORDS, *AWKWARD, "猫", "🙂", "e\u0301"]) | st.text(max_size=4),
    max_size=5,
).map("".join)
parts = st.one_of(
    texts.map(encode),
    texts.map(letter_by_letter),
    st.lists(st.sampled_from(["Oslo", "東京"]), min_size=1, max_size=3).map(
        lambda cities: encode(calling(*cities))
    ),
    texts.map(lambda text: encode(f"<think>{text}</think>")),
    # Among these are halves of characters.
    st.lists(st.integers(0, SIZE - 1), max_size=4),
)
samples = st.builds(
    lambda chosen, ends: [*itertools.chain(*chosen), *[END] * ends] or [END],
    st.lists(parts, max_size=3),
    st.sampled_from([True, True, True, False]),
)


class Move(NamedTuple):
    kind: str
    # Which of the earlier conversations it starts from, counted back, and which of its messages.
    back: int
    at: int
    text: str
    sample: list


KINDS = *["extend"] * 4, "forget", "retry", "edit", "compact", "subagent", "tools"
moves = st.builds(
    Move, st.sampled_from(KINDS), st.integers(0, 3), st.integers(0, 9), texts, samples
)
# The moves of one round are sent at once.
rounds = st.lists(st.lists(moves, min_size=1, max_size=3), min_size=2, max_size=5)


class Talk(NamedTuple):
    messages: list
    tools: list
    seed: int = 0


def following(talk, move):
    messages, at = talk.messages, move.at % len(talk.messages)
    calls = messages[-1].get("tool_calls")
    news = results(messages[-1], *[move.text] * len(calls)) if calls else [user(move.text)]
    match move.kind:
        case "extend":
            return Talk(messages + news, talk.tools)
        case "forget":
            return Talk(
                [each | {"reasoning_content": None} for each in messages + news], talk.tools
            )
        case "retry":
            return Talk(messages[:-1], talk.tools)
        case "edit":
            edited = messages[at] | {"content": move.text}
            return Talk([*messages[:at], edited, *messages[at + 1 :], *news], talk.tools)
        case "compact":
            return Talk([messages[0], user(move.text), *messages[at + 1 :], *news], talk.tools)
        case "subagent":
            return Talk([{"role": "system", "content": "Help."}, user(move.text)], [])
        case "tools":
            return Talk(messages + news, [] if talk.tools else [WEATHER])


def play(recording, model, planned):
    by_seed = {0: [END]}

    async def script(body):
        await asyncio.sleep(0.002 * (-body["seed"] % 3))  # So that replies overtake each other.
        return by_seed[body["seed"]]

    def call(talk):
        reply = recording.chat(*talk.messages, tools=talk.tools, seed=talk.seed)
        return talk._replace(messages=[*talk.messages, reply])

    model.script = script
    talks = [call(Talk([user("Hello")], [WEATHER]))]
    with ThreadPoolExecutor(3) as pool:
        for round in planned:
            asked = []
            for move in round:
                earlier, seed = talks[-1 - move.back % len(talks)], len(by_seed)
                by_seed[seed] = move.sample
                asked.append(following(earlier, move)._replace(seed=seed))
            talks += pool.map(call, asked)


@pytest.mark.parametrize(
    ("template", "history"),
    [
        ("qwen3", "sampled"),
        ("qwen3", "template"),
        pytest.param("tools", "sampled", marks=pytest.mark.slow),
        pytest.param("plain", "sampled", marks=pytest.mark.slow),
    ],
)
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(planned=rounds)
def test_each_sequence_is_what_the_engine_saw_and_each_sample_is_trained_once(
    record, model, template, history, planned
):
    recording = record(template, history=history)
    model.exchanges.clear()
    play(recording, model, planned)
    sequences, summary = recording.sequences(), recording.read()

    seen = [exchange.prompt + exchange.ids for exchange in model.exchanges]
    # Each token under a mask, with all that comes before it. No two log-probabilities are alike.
    exported = [
        (logprob, each["token_ids"][: at + 1])
        for each in sequences
        for at, logprob in enumerate(each["logprobs"])
        if each["loss_mask"][at]
    ]
    produced = [
        (logprob, exchange.prompt + exchange.ids[: at + 1])
        for exchange in model.exchanges
        for at, logprob in enumerate(exchange.logprobs)
    ]
    assert sorted(exported) == sorted(produced)
    for each in sequences:
        assert each["token_ids"] in seen
        assert len(each["token_ids"]) == len(each["loss_mask"]) == len(each["logprobs"])
        assert [logprob != 0 for logprob in each["logprobs"]] == list(map(bool, each["loss_mask"]))
    assert [each["fork"] is not None for each in sequences] == [False] + [True] * summary["forks"]
    assert (summary["calls"], summary["sampled_tokens"]) == (len(seen), len(produced))


@pytest.mark.parametrize("template", ["tools", "plain", "qwen3"])
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(line=st.lists(st.tuples(st.sampled_from(["extend", "forget"]), texts, samples), max_size=6))
@pytest.mark.slow
def test_an_agent_that_only_adds_messages_never_forks(record, model, template, line):
    recording = record(template)
    model.exchanges.clear()
    play(recording, model, [[Move(kind, 0, 0, text, sample)] for kind, text, sample in line])

    (sequence,) = recording.sequences()
    for exchange in model.exchanges:
        seen = exchange.prompt + exchange.ids
        assert sequence["token_ids"][: len(seen)] == seen
