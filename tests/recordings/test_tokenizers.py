"""Where a model's tokenizer comes from, and what is said of one that cannot be used."""

import json
import shutil
from pathlib import Path

import pytest

from recordings.tokenizing import copies, sources
from rollyard import HubError
from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, user

PLAIN = vocabulary.template("plain")


@pytest.fixture
def folder(tmp_path, settings):
    settings.MODEL_FOLDERS = [tmp_path]
    return Path(vocabulary.write(tmp_path / "model"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat_template.jinja", PLAIN),
        ("chat_template.jinja", "\ufeff" + PLAIN),
        ("chat_template.json", json.dumps({"chat_template": PLAIN})),
        (
            "tokenizer_config.json",
            json.dumps({"chat_template": [{"name": "default", "template": PLAIN}]}),
        ),
    ],
)
def test_the_template_is_found_wherever_transformers_saves_it(folder, name, content):
    (folder / "tokenizer_config.json").unlink()
    (folder / name).write_text(content)
    assert sources.read(str(folder)).template == PLAIN


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b"{}", "tokenizer.json cannot be read"),
        ("tokenizer_config.json", b"[", "tokenizer_config.json is not a JSON object"),
        ("tokenizer_config.json", b"{}", "no chat template"),
        ("chat_template.jinja", b"\xff", "not UTF-8"),
        ("chat_template.jinja", b"{% if %}", "fails on a greeting"),
        ("chat_template.jinja", b"{{ messages[0].content }}", "leaves the assistant's replies out"),
    ],
)
def test_a_broken_file_is_named(db, folder, name, content, said):
    (folder / name).unlink(missing_ok=True)
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(HubError, match=said):
        copies.of(str(folder))


def test_settings_may_hold_an_infinity_as_python_writes_it(folder):
    (folder / "config.json").write_text('{"vocab_size": 7, "time_step_limit": [0.0, Infinity]}')
    assert sources.read(str(folder)).vocabulary == 7


def test_only_the_operators_folders_are_read(db, folder, settings):
    settings.MODEL_FOLDERS = [folder / "below"]
    for named in folder, folder / "below" / "..":
        with pytest.raises(HubError, match="reads no tokenizer from that folder"):
            copies.of(str(named))


def test_a_changed_template_is_another_copy_of_the_same_file(db, folder):
    first = copies.of(str(folder))
    assert copies.of(str(folder)) == first
    (folder / "chat_template.jinja").write_text(PLAIN)
    second = copies.of(str(folder))
    assert second.template_sha256 != first.template_sha256
    assert (second.sha256, second.file.name) == (first.sha256, first.file.name)


def test_a_recording_outlives_its_tokenizers_folder(admin, model, tmp_path):
    recording = Recording(admin, model.register(admin, vocabulary.write(tmp_path / "model")))
    shutil.rmtree(tmp_path / "model")
    assert recording.chat(user("Hi"))["content"] == "hello"


def test_ids_are_checked_for_a_tokenizer_that_was_saved_without_its_model(admin, model, tmp_path):
    name = model.register(admin, vocabulary.write(tmp_path))
    (tmp_path / "config.json").unlink()
    recording = Recording(admin, name)
    sent = (recording.post(user("Hi"), stop_token_ids=[vocabulary.SIZE - less]) for less in (0, 1))
    assert [each.status_code for each in sent] == [400, 200] and len(model.exchanges) == 1


def test_an_end_of_turn_that_only_the_settings_call_special_ends_a_turn(admin, model, tmp_path):
    name = model.register(admin, vocabulary.write(tmp_path))
    definition = tmp_path / "tokenizer.json"
    definition.write_text(definition.read_text().replace('"special": true', '"special": false'))
    recording = Recording(admin, name)
    reply = recording.chat(user("Hi"))
    recording.chat(user("Hi"), reply, user("More"))

    assert reply["content"] == "hello"
    assert "hello<|im_end|>\n<|im_start|>user" in vocabulary.spell(model.exchanges[1].prompt)
