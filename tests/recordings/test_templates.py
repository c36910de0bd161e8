"""Real models' chat templates, and ones that misbehave."""

import re

import msgspec
import numpy as np
import pytest
from tokenizers import Tokenizer

from recordings.shapes import Ask
from recordings.tokenizing.rendering import Renderer, Unusable
from recordings.tokenizing.templates import ChatTokenizer, Template, TemplateFailed
from recordings.tree import ID
from tests.recordings import vocabulary
from tests.recordings.recorded import WEATHER, Recording, calling, results, trained, user
from tests.recordings.vocabulary import spell

CONTROL = re.compile(r"<\|[\w:]+\|>|<\uff5c.+?\uff5c>|<(?:start|end)_of_\w+>|\[/?[A-Z_]{4,}\]")
FAMILIES = "qwen2_5", "qwen3", "qwen3_5_think", "llama3_1", "gemma3", "glm4_7", "deepseekv3", "phi4"
CALL = {"id": "123456789", "type": "function", "function": {"name": "weather", "arguments": {}}}
RESULT = {"role": "tool", "content": "Sun", "tool_call_id": "123456789"}


def renderer(template):
    """With the control tokens that the template names."""
    tokenizer = Tokenizer.from_str(vocabulary.TOKENIZER.to_str())
    tokenizer.add_special_tokens([*CONTROL.findall(template), "<s>", "</s>"])
    named = {"bos_token": "<s>", "eos_token": "</s>"}
    return Renderer(ChatTokenizer(tokenizer.to_str().encode(), template, named))


def played(recording, model):
    """A thought and a call, a thought and an answer, and then another question."""
    model.says("<think>\nFirst.\n</think>\n\n" + calling("Oslo"), "<think>So.</think>Sun", "Bye")
    messages = [user("The weather?")]
    messages.append(recording.chat(*messages, tools=[WEATHER]))
    messages += results(messages[-1], "Sun")
    messages += [recording.chat(*messages, tools=[WEATHER]), user("Thanks")]
    recording.chat(*messages, tools=[WEATHER])
    return recording.sequences()


def test_qwen3_keeps_the_thinking_that_was_sampled(record, model):
    (sequence,) = played(record("qwen3"), model)
    assert "First." in trained(sequence) and "So." in trained(sequence)


def test_qwen3_forks_where_its_template_is_let_drop_earlier_thinking(record, model):
    first, second = played(record("qwen3", history="template"), model)

    assert [call["number"] for call in first["calls"]] == [0, 1]
    assert (second["fork"]["reason"], trained(second)) == ("rewritten", "Bye<|im_end|>")
    assert "First." not in spell(second["token_ids"])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_malformed_call_and_words_after_its_result_can_be_rendered(public_templates, family):
    rendering = renderer((public_templates / f"{family}.jinja").read_text())
    ask = msgspec.convert({"messages": [user("")], "tools": [WEATHER]}, Ask)
    call = CALL | {"function": {"name": "weather", "arguments": "{oops"}}
    turn = {"role": "assistant", "content": "", "tool_calls": [call]}
    ids = rendering.afresh([user("Hi"), turn, RESULT, user("Hurry")], ask).ids
    assert re.search("{oops.*Sun.*Hurry", rendering.prompter.spell(*ids.tolist()), re.DOTALL)


@pytest.mark.parametrize("family", FAMILIES)
def test_what_is_added_to_stored_ids_is_what_a_fresh_render_ends_with(public_templates, family):
    rendering = renderer((public_templates / f"{family}.jinja").read_text())
    prompter, ask = (
        rendering.prompter,
        msgspec.convert({"messages": [user("")], "tools": [WEATHER]}, Ask),
    )
    reply = {"role": "assistant", "content": "Yes"}
    stored = np.array(prompter.encode_rendered("Yes"), ID)

    for turn, news in (reply, [user("More")]), (reply | {"tool_calls": [CALL] * 2}, [RESULT] * 2):
        messages = [{"role": "system", "content": "Be brief."}, user("Hi"), turn, *news]
        added = rendering.bridge(stored, messages, 3, ask).ids[len(stored) :].tolist()
        assert rendering.afresh(messages, ask).ids[-len(added) :].tolist() == added
        assert prompter.spell(*added).count(news[0]["content"]) == len(news)


def test_a_template_that_numbers_its_turns_is_rendered_afresh(admin, model, tmp_path):
    numbered = vocabulary.template("plain").replace(
        "message.role", "message.role ~ loop.index // 2"
    )
    numbered = numbered.replace(
        'start|>assistant\\n"', 'start|>assistant" ~ (messages | length + 1) // 2 ~ "\\n"'
    )
    recording = Recording(admin, model.register(admin, vocabulary.write(tmp_path, numbered)))
    messages = []
    for text in "One", "Two", "Three":
        messages += [user(text)]
        messages += [recording.chat(*messages)]

    (sequence,) = recording.sequences()
    assert "user2\nThree" in spell(sequence["token_ids"])


def test_a_template_of_channels_is_refused(public_templates):
    with pytest.raises(Unusable, match="channels"):
        renderer((public_templates / "gptoss.jinja").read_text())


def test_a_templates_own_objection_reaches_the_agent(record):
    refused = record("gemma").post({"role": "system", "content": "Be brief."}, user("Hi"))
    assert refused.status_code == 400 and "System role not supported" in refused.text


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ 'x' * 2 * 1024**3 * messages[0] }}", "MemoryError"),
        pytest.param(
            "{% for a in range(9**5) %}{% for b in range(9**5) %}{% endfor %}{% endfor %}",
            "ran out of time",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_runaway_template_fails_alone(source, said):
    with pytest.raises(TemplateFailed, match=said):
        Template(source).render({"messages": [1]})
