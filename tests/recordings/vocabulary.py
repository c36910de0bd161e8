"""A small byte-level tokenizer, in which a word has several spellings, as in real ones."""

import json
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TEMPLATES = Path(__file__).with_name("templates")
WORDS = "assistant", "user", "system", "hello", "weather", "the", "in", "Oslo", "name", "city"
CONTROLS = "<|im_start|>", "<|im_end|>", "<|endoftext|>"
MARKERS = "<think>", "</think>", "<tool_call>", "</tool_call>"


def _build():
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet())
    words = [space + word for word in WORDS for space in ("", "Ġ")] + ["ĊĊ"]
    merges = list(dict.fromkeys((w[:at], w[at]) for w in words for at in range(1, len(w))))
    pieces += map("".join, merges)
    built = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, merges))
    built.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    built.decoder = decoders.ByteLevel()
    built.add_special_tokens(list(CONTROLS))
    built.add_tokens(list(MARKERS))
    return built


TOKENIZER = _build()
SIZE = TOKENIZER.get_vocab_size()
END = TOKENIZER.token_to_id("<|im_end|>")


def encode(text):
    return TOKENIZER.encode(text).ids


def letter_by_letter(text):
    """Ids that a model can sample, and that encoding their text would not give."""
    return [token for letter in text for token in encode(letter)]


def spell(ids):
    return TOKENIZER.decode(ids, skip_special_tokens=False)


def template(name):
    return (TEMPLATES / f"{name}.jinja").read_text()


def write(folder, chat_template=None):
    """As a model's repository has them. Gives what `tokenizer` takes."""
    folder.mkdir(parents=True, exist_ok=True)
    TOKENIZER.save(str(folder / "tokenizer.json"))
    config = {"chat_template": chat_template or template("tools"), "eos_token": "<|im_end|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "config.json").write_text(json.dumps({"vocab_size": SIZE}))
    return str(folder)
